"""Each frame's results, from an input and from pushed frames."""

import gc
import json
import pickle
import socket
import warnings
from pathlib import Path

import kinegate
import numpy as np
from numpy.testing import assert_array_equal
from support import SAMPLE, Case, command, pan, walker, write_y4m

GATE = {"gate": [(80, 0), (80, 96)]}


def records_in(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


class Analysis(Case):
    def test_frames_are_those_of_the_command_and_outlive_everything(self):
        command(
            "run",
            SAMPLE,
            "--end",
            0.3,
            "--vectors",
            "v.npy",
            "--acceleration",
            "a.npy",
            "--frames",
            "f.jsonl",
            "--fov",
            60,
        )
        frames = list(
            kinegate.analyse(
                SAMPLE, end=0.3, fov=60, give=["camera", "prediction", "objects", "record"]
            )
        )
        for frame, record in zip(frames, records_in("f.jsonl"), strict=True):
            self.assertEqual((frame.number, frame.time), (record["frame"], record["time"]))
            self.assertEqual(frame.record, record)
        camera = record["camera"]
        expected = camera["dx"], camera["path"]["zoom"], camera["roll_deg_s"], camera["quality"]
        found = frame.camera.dx, frame.camera.path_zoom, frame.camera.roll, frame.camera.quality
        np.testing.assert_allclose(found, expected, atol=1e-4)
        vectors = [frame.vectors for frame in frames]
        acceleration = [frame.prediction.acceleration[:] for frame in frames]
        self.assertFalse(vectors[0].flags.owndata)
        del frames, frame
        gc.collect()
        list(kinegate.analyse(SAMPLE, start=1, end=1.3))  # It would use any memory that was freed.
        assert_array_equal(vectors, np.load("v.npy"))
        assert_array_equal(acceleration, np.load("a.npy"))

    def test_unusual_comes_alone_or_with_the_prediction(self):
        clip = write_y4m("walker.y4m", walker())
        command("run", clip, "--frames", "f.jsonl")
        expected = np.array([record["unusual"] for record in records_in("f.jsonl")], float)
        for part in "unusual", "prediction":
            found = [frame.unusual for frame in kinegate.analyse(clip, give=part)]
            np.testing.assert_allclose(found, expected, atol=1e-3)
        self.assertGreater(np.nanmax(expected), 0)

    def test_speeds_and_places_on_the_ground(self):
        ground = {(0, 0): (0, 0), (160, 0): (16, 0), (160, 96): (16, 9.6), (0, 96): (0, 9.6)}
        for form in ground, np.array(list(ground.items())):
            with kinegate.Analyser(ground=form, speed_unit="km/h", lines=GATE) as analyser:
                frames = [analyser.push(image) for image in walker()]
            (cross,) = (event for frame in frames for event in frame.events if event.line)
            (found,) = frames[cross.frame].objects
            np.testing.assert_allclose([found.speed, cross.speed], 36, rtol=0.05)
            np.testing.assert_allclose(
                [cross.ground_x, found.ground_y], [3.2 + 0.4 * cross.frame, 6.4], atol=0.4
            )
            self.assertEqual(cross.box, (found.x, found.y, found.width, found.height))

    def test_pushing_gives_what_a_file_gives(self):
        images = pan(4)
        give = ["confidence", "backward_confidence", "overlay", "image"]
        clip = write_y4m("pan.y4m", images)
        pulled = list(kinegate.analyse(clip, give=give, view="flow", plain_field=True))
        with kinegate.Analyser(give=give, view=["flow"], plain_field=True) as analyser:
            pushed = [analyser.push(image) for image in images]
        for one, other in zip(pulled, pushed, strict=True):
            for name in "time", "vectors", "flow", "backward_flow", *give:
                assert_array_equal(getattr(one, name), getattr(other, name), name)
        assert_array_equal(one.flow, kinegate.flow(*images[-2:]))
        assert_array_equal(one.backward_flow, kinegate.flow(*images[:-3:-1]))
        assert_array_equal(one.image, np.dstack([images[-1]] * 3))
        self.assertGreater(np.median(one.overlay[..., 0] - one.overlay[..., 1].astype(int)), 5)
        assert_array_equal(pickle.loads(pickle.dumps(one)).flow, one.flow)

    def test_lines_zones_and_units(self):
        clip = write_y4m("walk.y4m", walker())
        command(
            "run", clip, "--line", "gate=80,0,80,96", "--scale", "2 mm/px", "--events", "e.jsonl"
        )
        frames = list(kinegate.analyse(clip, lines=GATE, scale="2 mm/px"))
        events = [event for frame in frames for event in frame.events]
        self.assertEqual([event.record for event in events], records_in("e.jsonl"))
        self.assertEqual([event.type for event in events], ["motion_start", "cross", "motion_end"])
        self.assertEqual((events[1].line, events[1].direction), ("gate", "right"))
        (mover,) = frames[-1].objects
        self.assertEqual(mover.id, events[1].object)
        np.testing.assert_allclose((mover.u, mover.v, events[1].speed), (200, 0, 200), atol=20)
        np.testing.assert_allclose((mover.x, mover.y), (108, 32), atol=10)

        analyser = kinegate.Analyser(
            zones={"top": np.array([[0, 0], [160, 0], [160, 70], [0, 70]])}
        )
        for image in walker():
            frame = analyser.push(image)
        self.assertIn("top", frame.record["zones"])
        self.assertEqual([(e.type, e.zone) for e in analyser.close()], [("motion_end", "top")])

    def test_masks_outlive_their_analyser(self):
        with kinegate.Analyser(give="mask") as analyser:
            masks = [analyser.push(image).mask for image in walker()]
        for number in 15, 23:
            truth = np.zeros((96, 160), bool)
            truth[32:64, 16 + 4 * number : 48 + 4 * number] = True
            found = masks[number] == 255
            self.assertGreater((found & truth).sum() / (found | truth).sum(), 0.6)

    def test_a_reference_pairs_and_points(self):
        images = pan(6)
        clip = write_y4m("pan.y4m", images)
        *_, last = kinegate.analyse(clip, reference=0, give="flow")
        self.assert_motion(last.flow, 10, -5)
        *_, last = kinegate.analyse(clip, points={"tip": (30, 40)})
        np.testing.assert_allclose(last.points["tip"][:3], (40, 35, True), atol=0.1)
        doubles = [images[i] for i in (0, 1, 4, 5)]
        pulled = [
            frame.vectors for frame in kinegate.analyse(write_y4m("ab.y4m", doubles), pairs=True)
        ]
        with kinegate.Analyser(pairs=True) as analyser:
            pushed = [analyser.push(image) for image in doubles]
        self.assertEqual([frame.has_vectors for frame in pushed], [False, True, False, True])
        assert_array_equal(pulled, [frame.vectors for frame in pushed[1::2]])
        self.assert_motion(pulled[1], 2, -1)

    def test_presets_pipelines_and_settings_reach_the_stages(self):
        clip = write_y4m("pan.y4m", pan(2))

        def vectors(**options):
            return list(kinegate.analyse(clip, give=[], **options))[1].vectors

        yaml = "stages:\n  velocity: {type: cfgrbm, finest_level: 1}\n"
        Path("coarse.yaml").write_text(yaml)
        coarse = vectors(settings={"velocity.finest_level": 1})
        assert_array_equal(vectors(pipeline=yaml), coarse)
        assert_array_equal(vectors(pipeline=Path("coarse.yaml")), coarse)
        self.assertFalse(np.array_equal(vectors(), coarse))
        self.assertFalse(np.array_equal(vectors(), vectors(preset="accurate")))

    def test_a_list_repeats_an_option(self):
        list(kinegate.analyse(write_y4m("pan.y4m", pan(2)), vectors=["a.npy", Path("b.npy")]))
        assert_array_equal(np.load("a.npy"), np.load("b.npy"))

    def test_times_restarts_and_deep_frames(self):
        with kinegate.Analyser(rate=10, vectors="v.npy") as analyser:
            images = [image.astype(np.uint16) * 3 + 5000 for image in pan(4)]
            frames = [
                analyser.push(images[0], time=1e9),
                analyser.push(images[1], 1e9 + 0.5),
                analyser.push(images[2]),
                analyser.push(images[3], restart=True),
            ]
        np.testing.assert_allclose([frame.time for frame in frames], [0, 0.5, 0.6, 0.7], atol=1e-5)
        self.assert_motion(frames[2].vectors, 2, -1)
        self.assertAlmostEqual(frames[2].camera.dx, 2, delta=0.05)
        self.assertTrue(np.isnan(frames[3].vectors[..., 0]).all())
        assert_array_equal([frame.vectors for frame in frames], np.load("v.npy"))

    def test_a_fast_camera_keeps_its_intervals(self):
        for step, rate in (1e-3, None), (1.5e-6, 1 / 1.5e-6):
            with kinegate.Analyser(rate=rate, points=np.array([[48, 32]])) as analyser:
                frames = [analyser.push(image, 5 + i * step) for i, image in enumerate(pan(4))]
            np.testing.assert_allclose([frame.interval for frame in frames[1:]], step, rtol=1e-3)
            self.assertAlmostEqual(frames[3].points["0"].x, 54, delta=0.05)

    def test_a_folder_with_a_bad_image_is_incomplete(self):
        Path("shots").mkdir()
        for number, image in enumerate(pan(4)):
            Path(f"shots/{number}.pgm").write_bytes(b"P5 96 64 255\n" + image.tobytes())
        analysis = kinegate.analyse(Path("shots"))
        self.assertEqual((len(list(analysis)), analysis.complete), (4, True))
        Path("shots/2.pgm").write_text("no image")
        with warnings.catch_warnings(record=True, action="always") as caught:
            analysis = kinegate.analyse("shots")
            self.assertEqual([frame.number for frame in analysis], [0, 1, 3])
        self.assertFalse(analysis.complete)
        self.assertIn("2.pgm", str(caught[0].message))
        self.assertIs(caught[-1].category, kinegate.IncompleteInputWarning)

    def test_a_camera_that_is_down(self):
        with socket.socket() as unanswered, self.assertWarnsRegex(RuntimeWarning, "no signal"):
            unanswered.bind(("127.0.0.1", 0))
            url = f"rtsp://127.0.0.1:{unanswered.getsockname()[1]}/door"
            with kinegate.analyse(url, give="events", frameless=True) as analysis:
                frame = next(analysis)
        self.assertFalse(frame.has_vectors)
        self.assertEqual([event.type for event in frame.events], ["signal_lost"])
        self.assertEqual(list(analysis), [])

    def test_mistakes_name_their_cause(self):
        clip = write_y4m("pan.y4m", pan(2))
        Path("text.mp4").write_text("no video")
        for error, cause, source, options in [
            (FileNotFoundError, "absent.mp4", Path("absent.mp4"), {}),
            (FileNotFoundError, "absent", "absent/%04d.png", {}),
            (FileNotFoundError, "absent.yaml", clip, {"pipeline": "absent.yaml"}),
            (ValueError, "text.mp4", "text.mp4", {}),
            (ValueError, "'flo'", clip, {"give": "flo"}),
            (ValueError, "scale", clip, {"scale": "big"}),
            (ValueError, "gate", clip, {"lines": {"gate": [(0, 0)]}}),
            (ValueError, "overwrite=True", clip, {"output": "text.mp4"}),
            (FileNotFoundError, "absent/x.mp4", clip, {"output": "absent/x.mp4"}),
            (ValueError, "^settings: .*'velocty'", clip, {"settings": {"velocty.passes": 2}}),
            (TypeError, "Analyser", pan(2), {}),
            (TypeError, "did you mean 'capture_rate'", clip, {"capturerate": 100}),
            (TypeError, r"give=\['flow'\]", clip, {"flow": True}),
            (TypeError, r"give=\['objects'\]", clip, {"objects": True}),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(error, cause):
                kinegate.analyse(source, **options)
        with self.assertRaisesRegex(ValueError, "'medium'"):
            kinegate.Analyser(preset="medium")
        with self.assertRaisesRegex(AttributeError, r"give=\['flow'\]"):
            _ = next(kinegate.analyse(clip)).flow

    def test_a_wrong_frame_changes_nothing(self):
        first, second = pan(2)
        with kinegate.Analyser() as analyser:
            analyser.push(first)
            with self.assertRaisesRegex(ValueError, "64x96.*96x64"):
                analyser.push(second.T)
            with self.assertRaisesRegex(ValueError, "nan"):
                analyser.push(second, time=float("nan"))
            self.assert_motion(analyser.push(second).vectors, 2, -1)
        with self.assertRaisesRegex(ValueError, "closed"):
            analyser.push(second)

"""Flow between two arrays."""

from pathlib import Path

import kinegate
import numpy as np
from numpy.testing import assert_array_equal
from support import Case, command, pan, texture


class Flow(Case):
    def test_it_gives_what_the_command_gives(self):
        pair = pan(2)
        for name, image in zip("ab", pair, strict=True):
            Path(f"{name}.pgm").write_bytes(b"P5 96 64 255\n" + image.tobytes())
        for preset in "fast", "balanced", "accurate":
            command("flow", "a.pgm", "b.pgm", "-o", f"{preset}.npy", "--preset", preset)
            flow = kinegate.flow(*pair, preset=preset, threads=2)
            assert_array_equal(flow, np.load(f"{preset}.npy"), strict=True)
            self.assert_motion(flow, 2, -1)

    def test_confidence_and_the_backward_flow(self):
        first, second = pan(2)
        flow, confidence, backward, backward_confidence = kinegate.flow(
            first, second, confidence=True, backward=True
        )
        assert_array_equal(backward, kinegate.flow(second, first))
        assert_array_equal((flow, backward), kinegate.flow(first, second, backward=True))
        assert_array_equal(confidence, kinegate.flow(first, second, confidence=True)[1])
        self.assertGreater(np.median(confidence), 0.8)
        self.assertEqual(np.median(confidence[:, -1]), 0)  # These leave the frame.
        self.assertEqual(np.median(backward_confidence[:, 0]), 0)

    def test_strides_change_nothing(self):
        views = [
            lambda a: a[::-1],
            lambda a: a[:, ::-1],
            lambda a: a[3:-2, 5:-4],
            lambda a: a[::2, ::2],
            lambda a: a.swapaxes(0, 1),
            lambda a: np.asfortranarray(a),
            lambda a: np.broadcast_to(a[:1], a.shape),
            lambda a: a[:1],
            lambda a: a[:, :1],
            lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
        ]
        grey = pan(2, 40, 48)
        colour = [np.dstack([image, 255 - image // 2, image // 3]) for image in grey]
        for pair in grey, colour:
            for kind in np.uint8, np.uint16, np.float32:
                for number, view in enumerate(views):
                    with self.subTest(shape=pair[0].shape, kind=kind, view=number):
                        given = [view(image.astype(kind)) for image in pair]
                        assert_array_equal(
                            kinegate.flow(*given), kinegate.flow(*(image.copy() for image in given))
                        )

    def test_every_type_and_range_gives_the_motion(self):
        changes = [
            lambda a: a.astype(np.uint16) * 257,
            lambda a: (a.astype(np.uint16) * 16).astype(">u2"),
            lambda a: a.astype(np.uint16) + 30000,
            lambda a: a / 255,
            lambda a: (a / 255).astype(np.float16),
            lambda a: a.astype(np.float32) * 1e-6 - 1e-4,
            lambda a: a.astype(np.int32) - 1000,
            lambda a: a[..., None],
            lambda a: np.dstack([a, a, a]) / 255,
            lambda a: np.dstack([a, a, a, a]),
            lambda a: np.dstack([a, a, a, a]).astype(np.uint16) * 4,
            lambda a: a.tolist(),
        ]
        for number, change in enumerate(changes):
            with self.subTest(change=number):
                self.assert_motion(kinegate.flow(*map(change, pan(2))), 2, -1)

    def test_values_that_are_not_numbers_spoil_only_their_place(self):
        first, second = (image / 255 for image in pan(2))
        first[5, 5], second[9, 9] = np.nan, np.inf
        flow = kinegate.flow(first, second)
        self.assertTrue(np.isfinite(flow).all())
        self.assert_motion(flow, 2, -1)

    def test_bgr_reverses_the_channels(self):
        for kind in np.uint8, np.uint16, np.float32:
            pair = [
                np.dstack([image, image // 2, texture(64, 96, 5)]).astype(kind) for image in pan(2)
            ]
            flow = kinegate.flow(*pair)
            assert_array_equal(kinegate.flow(*(a[..., ::-1] for a in pair), bgr=True), flow)
            self.assertFalse(np.array_equal(kinegate.flow(*pair, bgr=True), flow))

    def test_mistakes_name_their_cause(self):
        image = texture(16, 24)
        Path("text.safetensors").write_text("no model")
        for error, cause, arguments, options in [
            (ValueError, "24x16.*16x24", (image, image.T), {}),
            (ValueError, "uint8.*float32", (image, image / 2), {}),
            (ValueError, "channels last", ([image] * 3, image), {}),
            (ValueError, "from 1 to 8192", (image[:0], image[:0]), {}),
            (ValueError, "did you mean 'balanced'", (image, image), {"preset": "balance"}),
            (ValueError, "text.safetensors", (image, image), {"model": Path("text.safetensors")}),
            (FileNotFoundError, "absent", (image, image), {"model": "absent"}),
            (TypeError, "not None", (None, image), {}),
            (TypeError, "a.png", (Path("a.png"), image), {}),
            (TypeError, "complex", (image * 1j, image), {}),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(error, cause):
                kinegate.flow(*arguments, **options)

    def test_colours(self):
        picture = kinegate.colour_flow([[[0, 0], [5, 0], [-5, 0], [np.nan, 0]]])
        self.assertEqual((picture.shape, picture.dtype), ((1, 4, 3), np.uint8))
        rest, right, left, unknown = picture[0].tolist()
        self.assertEqual((rest, unknown), ([255] * 3, [0] * 3))
        self.assertEqual((np.argmax(right), np.argmin(left)), (0, 0))

"""Threads, forks, signals, and other libraries in the same process."""

import importlib.util
import multiprocessing
import os
import resource
import signal
import sys
import threading
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor

import kinegate
import numpy as np
from numpy.testing import assert_array_equal
from support import PATIENCE, SAMPLE, Case, pan, python, write_y4m


def measure(clip):
    last = list(kinegate.analyse(clip, threads=2))[-1]
    return kinegate.flow(*pan(2), threads=2), last.vectors


def needs(module):
    return unittest.skipUnless(importlib.util.find_spec(module), f"{module} is not installed")


class Process(Case):
    def test_threads_and_forked_workers_agree(self):
        clip = write_y4m("pan.y4m", pan(3))
        expected = measure(clip)  # The children inherit an estimator whose threads they lack.
        with ThreadPoolExecutor(3) as threads:
            found = list(threads.map(measure, [clip] * 6, timeout=PATIENCE))
        # From 3.12 on, Python warns of any fork in a process that has threads.
        self.enterContext(warnings.catch_warnings(action="ignore", category=DeprecationWarning))
        with multiprocessing.get_context("fork").Pool(2) as workers:
            found += workers.map_async(measure, [clip] * 4).get(PATIENCE)
        for flow, vectors in found:
            assert_array_equal(flow, expected[0])
            assert_array_equal(vectors, expected[1])

    def test_a_child_cannot_use_or_harm_its_parents_analysis(self):
        write_y4m("pan.y4m", pan(40))
        code = """if True:
            import kinegate, os, sys, warnings
            warnings.simplefilter("ignore", DeprecationWarning)
            analysis = kinegate.analyse("pan.y4m", vectors="v.npy")
            if os.fork() == 0:
                try:
                    list(analysis)
                except RuntimeError as error:
                    print(error)
                sys.exit()
            print(os.wait()[1], len(list(analysis)))
            unfinished = kinegate.analyse("pan.y4m")"""
        self.assertRegex(python(code), "another process.*\n0 40\n")
        self.assertEqual(len(np.load("v.npy")), 40)

    def test_the_gil_is_released(self):
        # With switching off, the other thread can run only where this one lets go.
        pair, analyser = pan(2), kinegate.Analyser()
        analyser.push(pair[0])
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(10 * PATIENCE)
        for call in lambda: kinegate.flow(*pair), lambda: analyser.push(pair[0]):
            call()
            gate = threading.Lock()
            gate.acquire()
            other = threading.Thread(target=gate.acquire)
            other.start()
            gate.release()
            self.assertTrue(any(call() is not None and not other.is_alive() for _ in range(20000)))

    def test_ctrl_c_ends_a_wait_for_a_frame(self):
        os.mkfifo("silent.y4m")
        self.addCleanup(os.close, os.open("silent.y4m", os.O_RDWR))
        self.addCleanup(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
        )
        timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
        with self.assertRaises(KeyboardInterrupt):
            timer.start()
            kinegate.analyse("silent.y4m")

    def test_a_long_stream_takes_no_more_memory(self):
        def peak_after(count):
            for _ in range(count):
                analyser.push(image)
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

        image = np.zeros((240, 320), np.uint8)
        with kinegate.Analyser(give="backward_flow", preset="fast") as analyser:
            before = peak_after(5)
            self.assertLess(peak_after(400) - before, 40 * image.size * 8)

    @needs("cv2")
    def test_beside_opencv(self):
        code = f"""if True:
            import cv2, kinegate
            video = cv2.VideoCapture({str(SAMPLE)!r})
            frame = list(kinegate.analyse({str(SAMPLE)!r}, end=0.05, give="flow"))[1]
            flow = kinegate.flow(video.read()[1], video.read()[1], bgr=True)
            print(abs(flow - frame.flow).mean())"""
        self.assertLess(float(python(code)), 0.1)

    @needs("torch")
    def test_in_pytorchs_data_loader(self):
        np.save("pan.npy", pan(2))
        code = """if True:
            import kinegate, numpy, torch
            pair = torch.from_numpy(numpy.load("pan.npy"))
            def flows(pairs):
                return torch.from_numpy(kinegate.flow(*pairs[0]))
            loader = torch.utils.data.DataLoader([pair] * 4, num_workers=2, collate_fn=flows)
            expected = flows([pair])
            print([torch.equal(flow, expected) for flow in loader])"""
        self.assertEqual(python(code), f"{[True] * 4}\n")

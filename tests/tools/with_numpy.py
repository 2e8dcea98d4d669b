"""Passes arrays between NumPy and Weft through DLPack. The argument is libweft as a shared library."""

import ctypes
import sys
import unittest
import weakref
from ctypes import c_char_p, c_double, c_int, c_void_p, py_object
from typing import Any

import numpy as np

weft = ctypes.CDLL(sys.argv.pop())


def call(library: ctypes.CDLL, name: str, *arguments: Any) -> c_void_p:
    function = library[name]
    function.restype = c_void_p
    return c_void_p(function(*arguments))


class Exported:
    """What np.from_dlpack takes."""

    def __init__(self, array: c_void_p) -> None:
        self.array = array

    def __dlpack__(self, **_: object) -> Any:
        new = ctypes.pythonapi["PyCapsule_New"]
        new.restype = py_object
        return new(call(weft, "wf_to_dlpack", self.array), b"dltensor", None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


class Sharing(unittest.TestCase):
    def setUp(self) -> None:
        self.context = call(weft, "wf_context_create", c_char_p(b"cpu"))

    def tearDown(self) -> None:
        self.assertEqual(weft.wf_sync(self.context), 0)
        weft.wf_context_destroy(self.context)

    def to_weft(self, source: Any, dtype: str = "") -> c_void_p:
        capsule = py_object(source.__dlpack__())
        tensor = call(ctypes.pythonapi, "PyCapsule_GetPointer", capsule, b"dltensor")
        ctypes.pythonapi.PyCapsule_SetName(capsule, b"used_dltensor")
        element = ctypes.byref(c_int.in_dll(weft, f"wf_dtype_of_{dtype}")) if dtype else None
        return call(weft, "wf_from_dlpack", self.context, element, tensor)

    def test_every_scalar_and_view_comes_back_at_its_address(self) -> None:
        for dtype in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"):
            whole = np.arange(24, dtype=dtype).reshape(2, 3, 4)
            repeated = np.lib.stride_tricks.as_strided(whole, (3, 2), (0, whole.itemsize))
            for view in (whole, whole.T, whole[::-1, 1:, ::2], repeated):
                array = self.to_weft(view)
                back = np.from_dlpack(Exported(array))
                self.assertEqual((back.dtype, back.ctypes.data), (view.dtype, view.ctypes.data))
                np.testing.assert_array_equal(back, view)
                weft.wf_release(array)
                del back

    def test_each_side_sees_what_the_other_writes(self) -> None:
        points = np.arange(12, dtype=np.float32).reshape(4, 3)
        heights = call(weft, "wf_field", self.to_weft(points, "wf_vec3"), b"y")
        weft.wf_fill_scalar(heights, c_double(-1))
        points[2, 1] = 5
        np.testing.assert_array_equal(points[0], [0, -1, 2])
        np.testing.assert_array_equal(np.from_dlpack(Exported(heights)), [-1, -1, 5, -1])

    def test_a_gradient_goes_to_numpy(self) -> None:
        matrices = np.arange(8.0).reshape(2, 2, 2)
        x, loss = self.to_weft(matrices, "wf_mat22d"), np.zeros(())
        weft.wf_require_grad(x)
        tape, total = call(weft, "wf_tape_begin", self.context, None), self.to_weft(loss)
        weft.wf_inner(total, x, x, 0)
        weft.wf_tape_end(tape)
        weft.wf_backward(tape, total)
        self.assertEqual(loss, 140)
        np.testing.assert_array_equal(np.from_dlpack(Exported(call(weft, "wf_grad", x))), 2 * matrices)

    def test_numpy_memory_lasts_just_as_long_as_the_array(self) -> None:
        source = np.ones(3)
        watched, array = weakref.ref(source), self.to_weft(source)
        del source
        self.assertIsNotNone(watched())
        weft.wf_release(array)
        self.assertIsNone(watched())


unittest.main()

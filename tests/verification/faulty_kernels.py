"""Faulty kernels. They are in a module of their own, so that worker processes can import them."""

import os
import signal
import time

import numpy as np


def leaky(x):
    return np.where(x < 0, x / 100, x)


def batch_norm_without_mean(x, scale, bias, mean, var, *, epsilon=1e-5):
    scale, bias, var = (values.reshape(-1, 1, 1) for values in (scale, bias, var))
    return x / np.sqrt(var + epsilon) * scale + bias


def exp_one_place_off(x):
    return np.nextafter(np.exp(x), np.inf)


def truncating(x, scale, zero_point):
    return np.clip(x / scale + zero_point, 0, 255).astype(np.uint8)


def hanging(x):
    time.sleep(600)


def dying(x):
    os.kill(os.getpid(), signal.SIGKILL)


def add_without_first(x, y):
    return np.broadcast_to(y, np.broadcast_shapes(x.shape, y.shape))


def mul_a_little_high(x, y):
    return (x.astype(np.float32) * y * 1.008).astype(x.dtype)


def rounding_up_early(x, scale, zero_point):
    return np.clip(np.floor(x / scale + 0.57) + zero_point, 0, 255).astype(np.uint8)


def other_branch(condition, *, then_branch, else_branch):
    return tuple((else_branch if condition.item() else then_branch)())


def sin_one_percent_high(x):
    return (np.sin(x.astype(np.float64)) * 1.01).astype(x.dtype)

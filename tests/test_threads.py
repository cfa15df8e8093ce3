"""Audits in several threads of one program share its BLAS."""

from contextlib import ExitStack

from threadpoolctl import threadpool_info, threadpool_limits

from xaireport.pipeline.run import steady_arithmetic


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_blas_keeps_one_thread_until_the_last_of_two_overlapping_audits_ends():
    import scipy.linalg  # noqa: F401

    with threadpool_limits(2, "blas"), ExitStack() as first, ExitStack() as second:
        before = blas_threads()
        first.enter_context(steady_arithmetic())
        second.enter_context(steady_arithmetic())
        first.close()
        assert blas_threads() == {1}
        second.close()
        assert blas_threads() == before != {1}

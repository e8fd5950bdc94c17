"""Just-in-time compilation: kernel decorators, their cache, intrinsics and SIMD."""

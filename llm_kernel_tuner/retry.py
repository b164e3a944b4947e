from kernelwright import RetryPolicy, create_retry_wrapper, default_tester_retry_policy, default_tuner_retry_policy

__all__ = ["RetryPolicy", "create_retry_wrapper", "default_tester_retry_policy", "default_tuner_retry_policy"]

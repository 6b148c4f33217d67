"""The fleet's fault test and benchmarks, and the made-up traffic that they share with the tests."""

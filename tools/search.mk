.PHONY: benchmark-search

benchmark-search: setup
	$(BIN)/python tools/benchmark_search.py descriptors $(DATA)/../descriptors
	$(BIN)/python tools/benchmark_search.py cores $(DATA)/utkface
	$(BIN)/python tools/benchmark_search.py scale $(DATA)/utkface
	$(BIN)/python tools/benchmark_search.py nearest

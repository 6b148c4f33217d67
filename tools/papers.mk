.PHONY: benchmark-lbph

benchmark-lbph: setup
	$(BIN)/python -m tools.benchmark_lbph $(DATA)/orl

WEB := $(WITH_MODELS) OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tools.web

.PHONY: benchmark-web screenshots

benchmark-web: setup
	$(WEB).benchmark $(DATA)

screenshots: setup
	$(WEB).screenshots build/screenshots
	cp build/screenshots/console.png docs/console.png

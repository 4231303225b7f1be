PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
SOURCE := mmda_dataset_a/D1
TARGET := mmda_dataset_a/D12
INTEGRATION_TESTS := tests/training/test_distributed.py tests/adaptation/test_keras_parity.py tests/tuning \
	tests/export/test_surface.py tests/test_termination.py

.PHONY: demo test test-integration test-exports test-firmware test-gnuradio test-lite fuzz lint

demo: .venv/installed
	$(BIN)/amc-zoo train $(SOURCE) -o demo/before --overwrite
	$(BIN)/amc-zoo adapt $(SOURCE) $(TARGET) -o demo/after --overwrite
	$(BIN)/amc-zoo export demo/after --format tflite -o demo/receiver.tflite
	@printf '\nOn $(TARGET), before adapting: ' && $(BIN)/amc-zoo evaluate demo/before $(TARGET) | sed -n 1p
	@printf 'After, as demo/receiver.tflite: ' && $(BIN)/amc-zoo evaluate demo/receiver.tflite $(TARGET) | sed -n 1p

test: .venv/installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(addprefix --ignore=,$(INTEGRATION_TESTS))

test-integration: .venv/installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(INTEGRATION_TESTS)

test-exports: .venv/installed
	FULL_EXPORTS=1 $(BIN)/python -m pytest -s tests/export/test_surface.py

test-gnuradio: .venv/installed
	TEST_GNURADIO=1 $(BIN)/python -m pytest tests/test_gnuradio_block.py

test-firmware: .venv/installed
	$(if $(TFLITE_MICRO),,$(error pass the sources of TensorFlow Lite Micro as TFLITE_MICRO=PATH))
	$(BIN)/python tools/firmware_table.py $(TFLITE_MICRO) build/firmware

test-lite:
	$(PYTHON) -m venv --clear .venv-lite
	.venv-lite/bin/pip install --quiet ./lite
	.venv-lite/bin/python -I tests/lite_install.py

fuzz: .venv/installed
	ulimit -v 4000000 && FUZZ_SECONDS=600 $(BIN)/python -m pytest -s tests/test_fuzzing.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: setup.cfg .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# The front door to the CMake build. Each target installs what it needs; docs/development.md has
# the details. Everything that is made lies under build/.
.PHONY: all demo docs tensorrt test test-all test-gpu test-release test-sanitize test-threads \
    test-fuzz fuzz fuzz-setup bench lint clean symbols workloads zoo
.NOTPARALLEL:

export CMAKE_GENERATOR ?= Ninja
PACKAGES := scripts/system-packages.sh
ENV := scripts/python-env.sh
PYTEST := build/env/test/bin/python -m pytest
TORCH_PYTEST := build/env/torch/bin/python -m pytest tests/torch
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile
EXPORT_ZOO := PYTHONPATH=tests HF_HUB_CACHE=build/zoo/downloads \
    build/env/torch/bin/python -m zoo.export build/zoo/models

# Older sanitizers crash at random on kernels that randomise many bits of an address. Containers may
# forbid turning that off.
FIXED_LAYOUT = $(shell setarch -R true 2>/dev/null && echo setarch -R)

# $(call build,PRESET[,OPTIONS])
build = cmake --preset $(1) --log-level=WARNING $(2) >/dev/null && cmake --build --preset $(1)

all:
	@$(PACKAGES) build
	@$(call build,default)

# The module for the TensorRT whose headers are given. Those of both versions can lie side by side.
TENSORRT_DESTINATION = build/lib

tensorrt:
	@test -n "$(TENSORRT_INCLUDE)" || \
	    { echo "Say where NvInfer.h is: make tensorrt TENSORRT_INCLUDE=FOLDER" >&2; exit 2; }
	@$(PACKAGES) tensorrt
	@cmake -S src/backends/tensorrt/module -B build/tensorrt \
	    --log-level=WARNING -DTENSORRT_INCLUDE="$$(realpath -m "$(TENSORRT_INCLUDE)")" \
	    -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$$(realpath -m "$(TENSORRT_DESTINATION)")" >/dev/null
	@cmake --build build/tensorrt

DEMO := build/demo
IMAGE = $(DEMO)/cat.png

demo:
	@$(PACKAGES) build python
	@$(call build,default)
	@$(ENV) demo
	@build/env/demo/bin/python examples/fetch_demo.py $(DEMO)
	build/examples/resnet18 $(DEMO)/resnet18.safetensors $(DEMO)/resnet18.onnx
	build/bin/tenon run $(DEMO)/resnet18.onnx "$(IMAGE)" --preset imagenet --labels $(DEMO)/labels.txt
	build/bin/tenon cut $(DEMO)/resnet18.onnx --to layer1 -o $(DEMO)/stem.onnx --view $(DEMO)/cut.html
	build/bin/tenon view $(DEMO)/resnet18.onnx $(DEMO)/stem.onnx -o $(DEMO)/cut.png
	@echo "Open $(DEMO)/cut.html in a browser, or look at $(DEMO)/cut.png."

test:
	@$(PACKAGES) build python test
	@$(call build,default,-DTENON_TESTS=ON $(if $(CI),-DTENON_WERROR=ON))
	@$(ENV) test
	ctest --preset default
	$(PYTEST) $(IN_PARALLEL)

test-all: test workloads build/workloads/torchscript/exported build/zoo/models/current
	@$(PACKAGES) aarch64 browser install
	@$(call build,aarch64)
	ctest --preset aarch64
	@$(ENV) torch
	@$(ENV) test ray
	@$(ENV) test ncnn
	@$(EXPORT_ZOO) --small
	$(PYTEST) $(IN_PARALLEL) -m full
	$(TORCH_PYTEST) $(IN_PARALLEL) -m full

test-release: all
	@$(PACKAGES) python test install
	@$(ENV) test
	$(PYTEST) -m release tests/install --verbose

zoo: all workloads build/zoo/models/current
	@$(PACKAGES) python test
	@$(call build,default,-DTENON_TESTS=ON) --target nvinfer_double cuda_double
	@$(ENV) test
	@$(ENV) torch zoo
	@$(EXPORT_ZOO)
	@[ "$$(uname -m)" != x86_64 ] || $(ENV) tensorrt-rtx
	$(PYTEST) -m zoo tests/zoo --verbose
	HF_HUB_CACHE=build/zoo/downloads $(TORCH_PYTEST) -m zoo --verbose
ifeq ($(shell uname -m),x86_64)
	@$(PACKAGES) open3d
	@$(ENV) open3d
	build/env/open3d/bin/python -m pytest -m zoo tests/torch/with_open3d --verbose
else
	@echo "Open3D-ML was not tried: open3d-cpu is built only for x86-64"
endif
ifneq ($(shell command -v micromamba),)
	@$(ENV) detectron2
	build/env/detectron2/bin/python -m pytest -m zoo tests/torch/with_detectron2 --verbose
else
	@echo "detectron2 was not tried: it comes from conda-forge, and micromamba is not on the path"
endif

# Exports are kept one by one, so that an interrupted run resumes, until what made them changes.
build/zoo/models/current: requirements/torch.txt requirements/zoo.txt bench/export.py \
    bench/workloads.py $(filter-out tests/zoo/test_%,$(wildcard tests/zoo/*.py))
	@rm -rf $(@D) && mkdir -p $(@D) && touch $@

# Installs nothing, since a machine with a GPU is often one with no package access.
test-gpu:
	env -u CMAKE_GENERATOR cmake -S tests/backends/tensorrt/gpu -B build/gpu --log-level=WARNING
	cmake --build build/gpu --parallel $$(nproc)
	build/gpu/tests/gpu_test_cases

test-sanitize:
	@$(PACKAGES) build test
	@$(call build,sanitize)
	$(FIXED_LAYOUT) ctest --preset sanitize

test-threads:
	@$(PACKAGES) build test
	@$(call build,thread)
	$(FIXED_LAYOUT) ctest --preset thread

FUZZ = $(FIXED_LAYOUT) build/env/test/bin/python tests/fuzz/run.py $(TARGETS) $(JOBS:%=--jobs %)

fuzz: fuzz-setup
	$(FUZZ) $(TIME:%=--time %)

test-fuzz: fuzz-setup
	$(FUZZ) --seeded

fuzz-setup:
	@$(PACKAGES) build python fuzz
	@$(call build,fuzz)
	@$(ENV) test

docs:
	@$(PACKAGES) build test
	@$(call build,default,-DTENON_TESTS=ON) --target operator_page
	build/tests/operator_page <docs/operators.md >build/operators.md
	mv build/operators.md docs/operators.md

symbols: all
	@$(PACKAGES) python
	"$$(scripts/find-python.sh)" scripts/check_symbols.py build --record

lint:
	@$(PACKAGES) build python test lint
	@$(call build,clang)
	@$(ENV) lint
	@scripts/lint.sh

WORKLOADS = resnet18 resnet50 mobilenet_v2 vit_s16 modnet yolov7_tiny pointpillars
MODELS = $(WORKLOADS:%=build/workloads/%.onnx)
SCANS = $(if $(TENON_CORPUS),$(wildcard $(TENON_CORPUS)/points/kitti_*.bin))
RESULTS = build/bench/results.json

OURS = $(filter build/workloads/%,$(MODELS))
WITH_NCNN = $(filter ncnn,$(or $(PEERS),ncnn))
ALL_PARTS = compare corpus scaling startup process footprint points pipelines overhead memory \
    accelerate view simplify growth
PARTS = $(if $(OURS),$(filter-out $(if $(TENON_CORPUS),,corpus process),$(ALL_PARTS)), \
    compare pipelines overhead memory view simplify)
.PHONY: bench-setup $(ALL_PARTS:%=bench-%)

# $(call bench,ENVIRONMENT,MODULE)
bench = PYTHONPATH=build/python build/env/$(1)/bin/python -m bench.$(2)
BENCH_FLAGS = $(THREADS:%=--threads %) $(TIME:%=--seconds %)
TIMED = $(BENCH_FLAGS) --results $(RESULTS)
SAMPLED = $(THREADS:%=--threads %) $(SAMPLES:%=--samples %) --results $(RESULTS)
CORPUS = $(or $(TENON_CORPUS),$(error This part needs TENON_CORPUS, the folder of real models))

bench: $(PARTS:%=bench-%)
	@[ ! -f $(RESULTS) ] || $(call bench,test,report) $(RESULTS)

$(ALL_PARTS:%=bench-%): bench-setup
$(addprefix bench-,compare scaling startup footprint pipelines overhead simplify): \
    $(if $(OURS),workloads)

bench-setup: all
	@$(PACKAGES) python test
	@$(ENV) test

# pnnx converts the ViT only as the TorchScript exporter writes it.
bench-compare: \
    $(and $(WITH_NCNN),$(filter %/vit_s16.onnx,$(OURS)),build/workloads/torchscript/exported)
	@$(if $(WITH_NCNN),$(ENV) test ncnn)
	@$(call bench,test,compare) $(MODELS) $(TIMED) $(if $(PEERS),--peers $(PEERS))

bench-corpus:
	@$(call bench,test,corpus) $(CORPUS) $(TIMED)

bench-scaling:
	@$(call bench,test,scaling) $(MODELS) $(TIMED)

bench-startup:
	@$(call bench,test,startup) $(MODELS) $(SAMPLED)

bench-process:
	@$(call bench,test,process) $(CORPUS) $(SAMPLED)

bench-footprint:
	@$(call bench,test,footprint) $(MODELS) $(THREADS:%=--threads %) --results $(RESULTS)

bench-points: build/workloads/points/exported
	@$(ENV) torch
	@$(call bench,torch,points.compare) build/workloads/points $(TIMED) --scans $(SCANS)
	@$(call bench,torch,neighbours) $(BENCH_FLAGS)

bench-pipelines bench-overhead: bench-%:
	@$(call bench,test,$*) $(MODELS) $(BENCH_FLAGS)

bench-memory bench-view: bench-%:
	@$(call bench,test,$*)

bench-growth:
	@$(call bench,test,growth) $(SAMPLES:%=--samples %) --results $(RESULTS)

bench-accelerate:
	@$(ENV) torch
	@$(call bench,torch,accelerate) $(BENCH_FLAGS)

bench-simplify:
	@$(ENV) simplify
	@$(call bench,simplify,simplify) $(MODELS) \
	    $(if $(TENON_CORPUS),$(wildcard $(TENON_CORPUS)/models/*.onnx))

# Apart from `workloads`, since these take a minute and no test reads them.
build/workloads/points/exported: requirements/torch.txt bench/export.py bench/workloads.py \
    $(wildcard bench/points/*.py examples/point_clouds/*.py)
	@$(PACKAGES) python
	@$(ENV) torch
	@build/env/torch/bin/python -m bench.points.workloads $(@D)
	@touch $@

workloads: build/workloads/exported

build/workloads/torchscript/exported: EXPORTER = --exporter torchscript
build/workloads/exported build/workloads/torchscript/exported: \
    requirements/torch.txt bench/export.py bench/workloads.py $(wildcard bench/models/*.py) \
    examples/point_clouds/pointpillars.py
	@$(PACKAGES) python
	@$(ENV) torch
	@build/env/torch/bin/python -m bench.export $(@D) $(EXPORTER)
	@touch $@

clean:
	rm -rf build dist

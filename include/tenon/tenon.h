// All of Tenon's core library.
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <tenon/bench.h>
#include <tenon/cancel.h>
#include <tenon/cloud.h>
#include <tenon/compare.h>
#include <tenon/convert.h>
#include <tenon/cut.h>
#include <tenon/diff.h>
#include <tenon/edit.h>
#include <tenon/engine.h>
#include <tenon/graph.h>
#include <tenon/image.h>
#include <tenon/instances.h>
#include <tenon/interrupt.h>
#include <tenon/join.h>
#include <tenon/limits.h>
#include <tenon/matte.h>
#include <tenon/memory.h>
#include <tenon/model.h>
#include <tenon/nms.h>
#include <tenon/onnx.h>
#include <tenon/pack.h>
#include <tenon/pillars.h>
#include <tenon/pipeline.h>
#include <tenon/points.h>
#include <tenon/recipe.h>
#include <tenon/result_parts.h>
#include <tenon/rules.h>
#include <tenon/session.h>
#include <tenon/simplify.h>
#include <tenon/status.h>
#include <tenon/summary.h>
#include <tenon/system.h>
#include <tenon/tensor.h>
#include <tenon/verify.h>

#endif

#include "view/families.h"

#include "base/size.h"
#include "base/text.h"

const tn_family_row tn_families[TN_FAMILY_COUNT] = {
    {"convolution", 0xdbeafe, 0x3b74c9, 0x1c3558, 0x6ea3f0,
     " Conv ConvTranspose ConvInteger QLinearConv DeformConv FusedConv "},
    {"matrix", 0xe4e0fb, 0x6d5bd0, 0x312a5e, 0xa195f0,
     " MatMul Gemm Einsum MatMulInteger QLinearMatMul Attention LSTM GRU RNN "},
    {"activation", 0xffe6d5, 0xd2713a, 0x52301b, 0xf0a070,
     " Relu LeakyRelu PRelu Elu Selu Celu Gelu Sigmoid HardSigmoid HardSwish Swish Mish Tanh Clip "
     "Softmax LogSoftmax Softplus Softsign ThresholdedRelu Erf "},
    {"normalization", 0xd5f3ee, 0x24918a, 0x16423f, 0x56c7bd,
     " BatchNormalization InstanceNormalization LayerNormalization GroupNormalization "
     "RMSNormalization LpNormalization MeanVarianceNormalization LRN "},
    {"pooling", 0xe2f3d3, 0x5c9435, 0x2a4019, 0x93c96b,
     " MaxPool AveragePool LpPool GlobalAveragePool GlobalMaxPool GlobalLpPool MaxUnpool Resize "
     "Upsample GridSample RoiAlign MaxRoiPool ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd "
     "ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp ArgMax ArgMin "},
    {"arithmetic", 0xfdf3c8, 0xb08d1a, 0x483c12, 0xdcbc4c,
     " Add Sub Mul Div Pow Mod Neg Abs Sqrt Exp Log Reciprocal Floor Ceil Round Sign Sin Cos Tan "
     "Atan Min Max Sum Mean CumSum Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor Not "
     "Where IsNaN IsInf "},
    {"shape", 0xefe8df, 0x94806a, 0x3b342c, 0xb8a48d,
     " Reshape Flatten Squeeze Unsqueeze Transpose Concat Split Slice Pad Tile Expand Gather "
     "GatherElements GatherND ScatterElements ScatterND Shape Size Range Constant ConstantOfShape "
     "Identity Dropout DepthToSpace SpaceToDepth Trilu OneHot "},
    {"quantization", 0xfbdff0, 0xbf5493, 0x4f2340, 0xe88ac1,
     " QuantizeLinear DequantizeLinear DynamicQuantizeLinear Cast CastLike "},
    {"control", 0xd6f0fb, 0x2389b0, 0x153e4f, 0x5fbde0,
     " If Loop Scan SequenceMap NonMaxSuppression EfficientNMS_TRT TopK NonZero Compress Unique "},
    {"other", 0xe9ebef, 0x6b7482, 0x30353d, 0x9aa3b1, ""},
    {"port", 0xffffff, 0x8791a0, 0x1b1f26, 0x8791a0, ""},
    {"group", 0xf1f4f8, 0x8791a0, 0x262c36, 0x7c8797, ""},
    {"added", 0xd7f5df, 0x1a7f37, 0x14391f, 0x4ac26b, ""},
    {"removed", 0xffe3e0, 0xcf222e, 0x4a1b1e, 0xff7b72, ""},
    {"changed", 0xfff1c2, 0xa86f00, 0x453410, 0xe3b341, ""},
};

tn_family tn_family_of(const char *op) {
    tn_phrase word = {""};
    tn_phrase_append(&word, " %s ", op);
    for (tn_family family = 0; family < TN_FAMILY_OTHER; family++)
        if (strstr(tn_families[family].operators, word.text))
            return family;
    return TN_FAMILY_OTHER;
}

const char *tn_leading_operator(const char *a, const char *b) {
    static const char *const telling[] = {
        "NonMaxSuppression",
        "EfficientNMS_TRT",
        "Loop",
        "Scan",
        "If",
        "Attention",
        "LSTM",
        "GRU",
        "Conv",
        "QLinearConv",
        "ConvInteger",
        "ConvTranspose",
        "MatMul",
        "Gemm",
        "RoiAlign",
        "TopK",
    };
    for (size_t i = 0; i < TN_COUNT_OF(telling); i++)
        if ((a && tn_equal(a, telling[i])) || (b && tn_equal(b, telling[i])))
            return telling[i];
    return NULL;
}

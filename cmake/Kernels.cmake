# src/kernels/simd is one source, compiled once for each instruction set.
file(GLOB TENON_SIMD_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/kernels/simd/*.c)

# Makes the object library tenon_room_kernels_<build>. A panel of the matrix kernel is
# <panel_vectors> vectors wide: 4 where there are 32 registers, and 2 where there are 16. Compiler
# flags follow.
function(tenon_add_kernels build lanes panel_vectors)
  set(target tenon_room_kernels_${build})
  add_library(${target} OBJECT ${TENON_SIMD_SOURCES})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target}
    PRIVATE TN_BUILD=${build} TN_LANES=${lanes} TN_PANEL_VECTORS=${panel_vectors})
  target_compile_options(${target} PRIVATE -ffp-contract=fast -fno-trapping-math -Wno-psabi ${ARGN})
  if(TENON_FUZZ)
    # Clang takes minutes to unroll these with both sanitizers' checks in them. And their branches
    # follow sizes, which would guide the fuzzer nowhere.
    target_compile_options(${target} PRIVATE -O0 -fno-sanitize=fuzzer-no-link)
  endif()
endfunction()

set(TENON_KERNEL_BUILDS generic)
tenon_add_kernels(generic 4 2)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  list(APPEND TENON_KERNEL_BUILDS avx2 avx512)
  tenon_add_kernels(avx2 8 2 -mavx2 -mfma)
  tenon_add_kernels(avx512 16 4 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  list(APPEND TENON_KERNEL_BUILDS neon)
  tenon_add_kernels(neon 4 4)
endif()

// Hopper's own instructions, for sm_90a. The tests' platform has the same functions, acted out.
// Shared memory is named by 32-bit addresses.
#pragma once

#include "kernels/gpu/hopper.h"
#include "kernels/gpu/memory.cuh"

/// Before a kernel's argument whose address the copy engine is given.
#define KERNELS_MAPS __grid_constant__

namespace kernels::gpu::hopper {

/// Whether two blocks can be launched as a cluster.
inline constexpr bool kHasPairs = true;

/// The block's dynamic shared memory, aligned to 1024 bytes.
KERNELS_DEVICE uint32_t shared_base() {
  extern __shared__ __align__(1024) unsigned char panel_bytes[];
  return __cvta_generic_to_shared(panel_bytes);
}

template <class T>
KERNELS_DEVICE T* shared_at(uint32_t address) {
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

/// Every thread of a group gives up registers, or waits for those that others gave up.
template <int kRegisters>
KERNELS_DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kRegisters));
}
template <int kRegisters>
KERNELS_DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

// A barrier is 8 bytes. Its phase ends when `count` arrivals and all the expected bytes have come.

KERNELS_DEVICE void init_barrier(uint32_t barrier, int count) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(count) : "memory");
}

/// Every thread of the block, or of the pair, waits here until the barriers can be used.
KERNELS_DEVICE void publish_barriers(bool paired) {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  if (paired) asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  __syncthreads();
}

KERNELS_DEVICE void arrive(uint32_t barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/// At the same address in block `rank` of the cluster.
KERNELS_DEVICE void arrive_in(uint32_t barrier, int rank) {
  asm volatile(
      "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
      "  mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(barrier),
      "r"(rank)
      : "memory");
}

KERNELS_DEVICE void arrive_expecting(uint32_t barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

/// Until the phase of this parity has ended. On a new barrier, that of parity 1 has.
KERNELS_DEVICE void await(uint32_t barrier, int parity) {
  asm volatile(
      "{ .reg .pred ended;"
      "  again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;"
      "  @!ended bra again; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

KERNELS_DEVICE void prefetch_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// Starts copying a panel, with zeros for what lies outside the array, and counts its bytes at the
/// barrier. With `to_pair`, it does so in both blocks.
KERNELS_DEVICE void load_panel(uint32_t panel, const TensorMap& map, int place, int line,
                               int matrix, uint32_t barrier, bool to_pair = false) {
#define KERNELS_LOAD_PANEL(multicast, mask)                                                      \
  asm volatile(                                                                                  \
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes" multicast    \
      " [%0], [%1, {%2, %3, %4}], [%5]" mask ";" ::"r"(panel),                                   \
      "l"(&map), "r"(place), "r"(line), "r"(matrix), "r"(barrier), "h"(static_cast<uint16_t>(3)) \
      : "memory")
  if (to_pair) {
    KERNELS_LOAD_PANEL(".multicast::cluster", ", %6");
  } else {
    KERNELS_LOAD_PANEL("", "");
  }
#undef KERNELS_LOAD_PANEL
}

/// Starts writing what of a panel lies inside the array.
KERNELS_DEVICE void store_panel(uint32_t panel, const TensorMap& map, int place, int line,
                                int matrix) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%1, {%2, %3, %4}], [%0];"
      "cp.async.bulk.commit_group;" ::"r"(panel),
      "l"(&map), "r"(place), "r"(line), "r"(matrix)
      : "memory");
}

/// Until all but this thread's last kPending panels have been read.
template <int kPending>
KERNELS_DEVICE void await_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(kPending) : "memory");
}

/// Lets the copy engine and the tensor cores see what this thread wrote to shared memory.
KERNELS_DEVICE void publish_shared() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// A group's products run in the background: begin, start some, commit, and later await.

KERNELS_DEVICE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
KERNELS_DEVICE void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
template <int kPending>
KERNELS_DEVICE void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

/// Keeps the compiler from moving a use of this register across an `await_products`.
KERNELS_DEVICE void pin(float& value) { asm volatile("" : "+f"(value)::"memory"); }

// clang-format off
#define KERNELS_NAMES_16 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15," \
  "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define KERNELS_NAMES_32 KERNELS_NAMES_16 "," \
  "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47," \
  "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define KERNELS_NAMES_64 KERNELS_NAMES_32 "," \
  "%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79," \
  "%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95," \
  "%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111," \
  "%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define KERNELS_SUMS_2(c) "+f"(sums[0][c]), "+f"(sums[0][(c) + 1]), "+f"(sums[1][c]), "+f"(sums[1][(c) + 1])
#define KERNELS_SUMS_8(c) KERNELS_SUMS_2(c), KERNELS_SUMS_2((c) + 2), KERNELS_SUMS_2((c) + 4), KERNELS_SUMS_2((c) + 6)
#define KERNELS_SUMS_16(c) KERNELS_SUMS_8(c), KERNELS_SUMS_8((c) + 8)
#define KERNELS_SUMS_32(c) KERNELS_SUMS_16(c), KERNELS_SUMS_16((c) + 16)
#define KERNELS_SUMS_64(c) KERNELS_SUMS_32(c), KERNELS_SUMS_32((c) + 32)

// `adds` and `operands` name the arguments that follow the sums.
#define KERNELS_WGMMA(shape, type, columns, adds, operands, ...)                             \
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, " adds ", 0;"                           \
               "wgmma.mma_async.sync.aligned." shape ".f32." type "." type                   \
               " {" KERNELS_NAMES_##columns "}, " operands "; }"                             \
               : KERNELS_SUMS_##columns(0) : __VA_ARGS__)

#define KERNELS_WGMMA_16_BITS(n, ...)                                                        \
  if constexpr (std::is_same_v<T, Float16>) KERNELS_WGMMA("m64n" n "k16", "f16", __VA_ARGS__); \
  if constexpr (std::is_same_v<T, BFloat16>) KERNELS_WGMMA("m64n" n "k16", "bf16", __VA_ARGS__)

// Both forms of `start_product`, for n columns. A lane has a quarter of those.
#define KERNELS_PRODUCTS(n, columns, p0, p1, p2, p3, p4, p5, p6)                             \
  template <class T, bool kLeftAcross, bool kRightAcross>                                    \
  KERNELS_DEVICE void start_product(float (&sums)[2][columns], uint64_t left, uint64_t right, \
                                    bool adds) {                                             \
    KERNELS_WGMMA_16_BITS(n, columns, p0, p1 "," p2 ", adds, 1, 1," p3 "," p4, "r"(int{adds}), \
                          "l"(left), "l"(right), "n"(int{kLeftAcross}), "n"(int{kRightAcross})); \
    if constexpr (std::is_same_v<T, float>)                                                  \
      KERNELS_WGMMA("m64n" n "k8", "tf32", columns, p0, p1 "," p2 ", adds, 1, 1",            \
                    "r"(int{adds}), "l"(left), "l"(right));                                  \
  }                                                                                          \
  template <class T, bool kRightAcross>                                                      \
  KERNELS_DEVICE void start_product(float (&sums)[2][columns], const uint32_t (&left)[4],    \
                                    uint64_t right, bool adds) {                             \
    KERNELS_WGMMA_16_BITS(n, columns, p0, "{" p1 "," p2 "," p3 "," p4 "}," p5 ", adds, 1, 1," p6, \
                          "r"(int{adds}), "r"(left[0]), "r"(left[1]), "r"(left[2]),          \
                          "r"(left[3]), "l"(right), "n"(int{kRightAcross}));                 \
  }

// sums = left·right, or += if it `adds`, over 32 bytes of depth. An operand is a descriptor, or on
// the left the registers that `mma` would take. Only 16-bit ones may lie across the depth.
KERNELS_PRODUCTS("64", 16, "%32", "%33", "%34", "%35", "%36", "%37", "%38")
KERNELS_PRODUCTS("128", 32, "%64", "%65", "%66", "%67", "%68", "%69", "%70")
KERNELS_PRODUCTS("256", 64, "%128", "%129", "%130", "%131", "%132", "%133", "%134")
// clang-format on

}  // namespace kernels::gpu::hopper

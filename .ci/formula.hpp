// What src/fuse/ would write before fused.cu, so that clang-tidy can read the headers of formulas.
#define SK_LISTED_CARRIES 16
#define SK_LISTED_STACK_AXES 1
constexpr int team_lanes = 1, block_threads = 32, resident_blocks = 1;
constexpr int slab_bytes = 1032, common_bytes = 0, careful_bytes = 4096;
#include "kernels/fuse/across_items.cuh"
#include "kernels/fuse/fits.cuh"
#include "kernels/fuse/schur.cuh"
#include "kernels/fuse/tensor_product.cuh"

namespace fit
{
using Options = CarefulOptions<float, SK_PINV>;
#include "kernels/fuse/careful_item.cuh"
} // namespace fit

SK_INLINE void formula(const sk_fused_params &p)
{
    const Item item(p, false);
    const Matrix<float, 3, 3> a = {item.in_slab<float>(0)}, x = {item.in_slab<float>(36)};
    item.load<Staged<float, 9, 3, 3>>(0, 0);
    item.finish_loads();
    item.report(fused_inv(Alone{item}, a, x) +
                fused_pinv<fit::Careful>(Alone{item}, Cutoff{}, a, x));
    const Matrix<Complex<float>, 3, 3> vectors = {item.in_slab<Complex<float>>(72)};
    const Matrix<Complex<float>, 3, 1> values = {item.in_slab<Complex<float>>(144)};
    item.report(fused_schur<SK_EIG>(Together<256>{item, 168}, a, values, vectors));
    item.store<Staged<float, 9, 3, 3>>(36, 1);
}

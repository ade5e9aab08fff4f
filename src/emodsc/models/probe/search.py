"""torch's L-BFGS, without the second that an optimiser spends on importing torch's compiler."""

from inspect import unwrap

from torch.optim import LBFGS


class Search(LBFGS):
    # Their wrappers only hide them from the compiler, which they import to do so.
    add_param_group = unwrap(LBFGS.add_param_group)
    zero_grad = unwrap(LBFGS.zero_grad)

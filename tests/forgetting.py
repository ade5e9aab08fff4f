"""Making this process read the source again, as the next run's would."""

from emodsc.core import code_digest, code_logic, code_modules


def forget_code():
    for module in (code_digest, code_logic, code_modules):
        for each in vars(module).values():
            getattr(each, "cache_clear", bool)()

"""Make xarray's ``groupby`` and ``resample`` run on segbin.

xarray hands those reductions to the package flox, and ``enable()`` makes flox call segbin. It needs
the ``flox`` extra, and affects only the calling process. For the workers of a Dask cluster, call
``client.register_worker_callbacks(segbin.flox.enable)``.
"""

from segbin.flox._patch import disable, enable

__all__ = ["disable", "enable"]

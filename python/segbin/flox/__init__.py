"""Runs xarray's ``groupby`` and ``resample`` on segbin, through flox.

``enable()`` acts on this process alone. For the workers of a Dask cluster, use
``client.register_worker_callbacks(segbin.flox.enable)``.
"""

from segbin.flox._patch import disable, enable

__all__ = ["disable", "enable"]

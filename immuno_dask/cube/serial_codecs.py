"""Import this in a one-core worker that is wholly ours. Zarr then hands no chunk between threads.

Where every core is busy, those hand-overs take 3% of a simulation's time.
"""

import zarr
from zarr.core import codec_pipeline

if hasattr(codec_pipeline, "FusedCodecPipeline"):  # no Zarr for Python 3.11 has it
    zarr.config.set(
        {
            "codec_pipeline.path": "zarr.core.codec_pipeline.FusedCodecPipeline",
            "codec_pipeline.max_workers": 1,
        }
    )

"""The GeoTIFF items by which the files of one fusion find each other."""

FUSION_TAG = "HYPERFLORA_FUSION"  # the same in all files of a run
PART_TAG = "HYPERFLORA_FUSION_PART"
WEIGHTS, MEMBERS, DOMINANT = "weights", "members", "dominant"

# The two sources of the ASCA-YOLO paper. Put the downloads at these paths, then run
#   curate ingest && curate dedupe && curate split
# The paper's authors relabelled every image and did not release the result, so the counts will differ from theirs.
format_version: 1
classes: [fire, smoke]
ratio: "7:2:1"
resize: 640
sources:
  m4sfwd:
    # From https://github.com/Philharmy-Wang/M4SFWD, in any one of its forms.
    path: downloads/m4sfwd.zip
    synthetic: true
    # Its 28 clips show 8 terrains. With true, a terrain stays in one part: stricter, but a coarser ratio.
    group_by_terrain: false
    licence: CC BY 4.0
    credit: M4SFWD, https://github.com/Philharmy-Wang/M4SFWD
  forest-fire:
    # The paper names Roboflow's "forest-fire_dataset" and gives no address. Look for it on
    # https://universe.roboflow.com and export it in any detection format.
    path: downloads/forest-fire.zip

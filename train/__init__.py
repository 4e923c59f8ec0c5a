"""Models trained on the datasets that `curate` builds."""

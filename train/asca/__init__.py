"""ASCA-YOLO: YOLO26n with FWAMSConv, FWSCSAttention and FWASIoU. Equation numbers are those of its paper."""

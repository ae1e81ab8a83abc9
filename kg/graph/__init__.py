"""Finding, classifying and resolving references; aligning fields; the FalkorDB store; export."""

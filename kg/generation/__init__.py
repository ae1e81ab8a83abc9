"""Every job for a language model, and the gate that checks what it writes."""

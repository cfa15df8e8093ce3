"""What a document says, as plain text from the evidence: one module per section. Templates only lay it out."""

"""What Pillow's decoders get wrong or do not tell: HDR, deep transparency, and a JPEG's holes and end."""

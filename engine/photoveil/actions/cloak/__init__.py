"""APF: a faint change that moves a face away from its owner in a recogniser's eyes."""

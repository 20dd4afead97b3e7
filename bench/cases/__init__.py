"""One module for each area. Every function marked @case in them is a benchmark."""

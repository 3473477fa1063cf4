"""Files as such: finding, unpacking and safely writing them."""

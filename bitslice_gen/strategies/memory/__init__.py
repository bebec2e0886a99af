"""The strategy `bulk`: a word holds one bit of many blocks, and the state is in memory."""

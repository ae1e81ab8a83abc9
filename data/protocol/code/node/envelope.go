package node

// hasTypeByte checks the envelope of EIP-90002.
func hasTypeByte(crate []byte) bool {
	return len(crate) > 0 && crate[0] < 0x80
}

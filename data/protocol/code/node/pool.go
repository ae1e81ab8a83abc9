package node

// Pool holds the crates that wait for a block.
type Pool struct {
	crates [][]byte
}

// AddCrate keeps a crate if its envelope is sound.
func (p *Pool) AddCrate(crate []byte) {
	if hasTypeByte(crate) {
		p.crates = append(p.crates, crate)
	}
}

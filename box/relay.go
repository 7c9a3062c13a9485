package box

// Relay carries task messages to and from the boxes that connect to other cells than the
// backend's own. Like the direct channel, it may lose them.
type Relay interface {
	// Send reports whether the box is in another cell. It does not keep the message.
	Send(id ID, message []byte) (relayed bool)
	// Listen calls receive with each message from such a box, one at a time for each cell.
	Listen(receive func(ID, []byte))
}

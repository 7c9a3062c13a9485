package tsio

import "fmt"

// Check finds the mistakes in a network address that show without any look-up or socket.
// It takes every path, and leaves the options of a registered scheme to its [Link].
func Check(address string) (err error) {
	switch {
	case !IsNetwork(address) || registered[schemeOf(address)] != nil:
	case isHTTP(address):
		_, err = newHTTPSource(address, 0)
	default:
		_, err = parseAddress(address)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", Redact(address), err)
	}
	return nil
}

package msglog

import "context"

// Counter is a [Log] that counts the messages read through it, for one reader. The server
// skips a message with a wrong checksum without a word, so only a count shows the gap.
type Counter struct {
	Log
	Messages uint64
}

// Next implements [Log].
func (c *Counter) Next(ctx context.Context, filter string, after uint64) (Message, bool, error) {
	message, found, err := c.Log.Next(ctx, filter, after)
	if found {
		c.Messages++
	}
	return message, found, err
}

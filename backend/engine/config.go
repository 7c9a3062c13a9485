// Package engine runs jobs: it connects the scheduler to boxes over NATS, and to
// its journal in JetStream. Open returns an Engine, which is a [backend.Jobs] and
// a [backend.Blobs], and runs until Close.
package engine

import (
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/blobstore"
)

// Config is what an engine works with. The first three fields are required.
type Config struct {
	Boxes     *nats.Conn          // carries leases and results
	JetStream jetstream.JetStream // holds the journal and the blobs
	Pool      backend.Pool

	// Blobs is the store of a controller in this process, from its Blobs method, so that
	// an image is in memory once. By default the engine opens the store itself.
	Blobs *blobstore.Store

	Relay    box.Relay      // reaches the boxes that Boxes does not
	Replicas int            // of the streams; the default is 1
	Runner   box.Runner     // the station's sandbox, for pre and post programs and local tasks
	Ledger   backend.Ledger // is told of accepted work
	Guard    box.Guard      // is charged for the messages that no lease accounts for
	TempDir  string         // for running blocks' files, and this engine's alone; the default is the system's
	Seed     uint64         // of the plugins' randomness; the default is a new one
	Defaults backend.Defaults
	Log      zerolog.Logger

	// Lender says who answers for a box, from memory and without calling the engine.
	// Without it all boxes are the operator's.
	Lender func(box.ID) backend.Lender
	// MaxUnpacked bounds the bytes that one compressed input may unpack to; 0 is no limit.
	MaxUnpacked int64
	// CancelInterrupted cancels the jobs that were running when the last engine
	// stopped. Otherwise they go on.
	CancelInterrupted bool
	// KeepBlobs lists blobs that are needed outside jobs. Other blobs that no job
	// needs are deleted an hour after they were stored.
	KeepBlobs func() []box.Digest
}

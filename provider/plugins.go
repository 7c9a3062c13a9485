package provider

import (
	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/quorum"
	_ "github.com/oddci/oddci/backend/serendipity" // for jobs that name it
	_ "github.com/oddci/oddci/backend/unison"      // for jobs that name it
	"github.com/oddci/oddci/backend/velocity"
)

// defaultPlugins serve the jobs that need such a plugin and name none.
var defaultPlugins = backend.Defaults{Sizer: velocity.Name, Verifier: quorum.Name, Always: []string{quorum.ReputationName}}

package httpapi

import (
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/internal/rest"
)

// Who may call a route, beside the accounts' own roles.
const (
	anyone   account.Role = "anyone"
	signedIn account.Role = "signed in"
)

type route struct {
	pattern string
	role    account.Role
	serve   func(*call) error
}

func (h *Handler) routes() []route {
	const v1 = rest.Prefix
	return []route{
		{"GET /healthz", anyone, h.serveHealth},
		{"GET /metrics", anyone, h.metrics.serve},
		{"GET " + v1 + "/openapi.yaml", anyone, func(c *call) error { return c.send("application/yaml", document) }},

		{"GET " + v1 + "/overview", signedIn, showOverview},
		{"GET " + v1 + "/history", signedIn, h.showHistory},

		{"POST " + v1 + "/blobs", account.Client, h.upload},
		{"POST " + v1 + "/images", account.Client, h.uploadImage},
		{"GET " + v1 + "/blobs/{digest}", account.Client, download},
		{"HEAD " + v1 + "/blobs/{digest}", account.Client, download},

		{"POST " + v1 + "/instances", account.Client, createInstance},
		{"GET " + v1 + "/instances", account.Client, listInstances},
		{"GET " + v1 + "/instances/{id}", account.Client, withID(showInstance)},
		{"PATCH " + v1 + "/instances/{id}", account.Client, withID(resizeInstance)},
		{"DELETE " + v1 + "/instances/{id}", account.Client, withID(releaseInstance)},

		{"POST " + v1 + "/job-files", account.Client, readJobFile},
		{"POST " + v1 + "/jobs", account.Client, submitJob},
		{"GET " + v1 + "/jobs", account.Client, listJobs},
		{"GET " + v1 + "/jobs/{id}", account.Client, withID(h.showJob)},
		{"DELETE " + v1 + "/jobs/{id}", account.Client, withID(deleteJob)},
		{"GET " + v1 + "/jobs/{id}/spec", account.Client, withID(showSpec)},
		{"GET " + v1 + "/jobs/{id}/output", account.Client, withID(h.sendOutput)},
		{"GET " + v1 + "/jobs/{id}/files", account.Client, withID(sendFiles)},
		{"GET " + v1 + "/jobs/{id}/log", account.Client, withID(sendLog)},
		{"POST " + v1 + "/jobs/{id}/cancel", account.Client, withID(cancelJob)},
		{"POST " + v1 + "/jobs/{id}/resume", account.Client, withID(resumeJob)},

		{"GET " + v1 + "/boxes", account.Host, h.listBoxes},
		{"GET " + v1 + "/boxes/{box}", account.Host, h.showBox},
		{"PUT " + v1 + "/boxes/{box}/ban", account.Admin, withBox(h.config.Gate.Ban)},
		{"DELETE " + v1 + "/boxes/{box}/ban", account.Admin, withBox(h.config.Gate.Unban)},
		{"GET " + v1 + "/bans", account.Admin, h.listBans},
		{"POST " + v1 + "/select", account.Client, h.selectBoxes},

		{"POST " + v1 + "/cells/{shards}/token", account.Admin, withCell(h.makeCellToken)},
		{"PUT " + v1 + "/cells/{shards}/drain", account.Admin, withCell(h.drainCell(true))},
		{"DELETE " + v1 + "/cells/{shards}/drain", account.Admin, withCell(h.drainCell(false))},
		{"DELETE " + v1 + "/cells/{shards}", account.Admin, withCell(h.removeCell)},

		{"POST " + v1 + "/session", anyone, h.signIn},
		{"GET " + v1 + "/session", signedIn, h.showSession},
		{"DELETE " + v1 + "/session", anyone, h.signOut},

		{"GET " + v1 + "/registration", anyone, h.showRegistration},
		{"PUT " + v1 + "/registration", account.Admin, h.setRegistration},
		{"POST " + v1 + "/registration", anyone, h.register},

		{"POST " + v1 + "/accounts", account.Admin, h.addAccount},
		{"GET " + v1 + "/accounts", account.Admin, h.listAccounts},
		{"GET " + v1 + "/accounts/{name}", signedIn, h.withAccount(h.showAccount)},
		{"PATCH " + v1 + "/accounts/{name}", signedIn, h.withAccount(h.changeAccount)},
		{"DELETE " + v1 + "/accounts/{name}", account.Admin, h.withAccount(h.deleteAccount)},
		{"POST " + v1 + "/accounts/{name}/token", signedIn, h.withAccount(h.renewToken)},
		{"GET " + v1 + "/accounts/{name}/enrolment", signedIn, h.withAccount(h.showEnrolment)},
		{"POST " + v1 + "/accounts/{name}/enrolment", signedIn, h.withAccount(h.renewEnrolment)},
	}
}

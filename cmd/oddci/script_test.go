package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/gotooltest"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/oddci/oddci/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"oddci": main})
}

// TestScripts runs the command as users do. A script has $ROOT, the module's
// directory, and these commands besides testscript's own:
//
//	status N PROGRAM ARG...  runs a program that must exit with N
//	data VAR NAME            sets VAR to the path of a public test file
//	needs PROGRAM            skips the script where a program is missing
//	serve FLAG...            starts a station, and points oddci at it as its admin
//	crash                    kills that station
//	secure FILE              points oddci at it through TLS, with this certificate
//	capture VAR PATTERN      sets VAR to what PATTERN, or its last group, matches in stdout
//	until PATTERN oddci ...  asks the station until the answer matches
func TestScripts(t *testing.T) {
	params := testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("XDG_STATE_HOME", env.WorkDir+"/.state")
			env.Setenv("ROOT", testenv.Root())
			env.Setenv("GOMODCACHE", goEnv(t, "GOMODCACHE"))
			env.Values[scriptTest{}] = env.T()
			env.Values[station{}] = &station{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": expectStatus,
			"serve":  serve, "crash": crash, "secure": secure, "capture": capture, "until": until,
			"data": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], testenv.Data(testOf(ts), args[1]))
			},
			"needs": func(ts *testscript.TestScript, _ bool, args []string) {
				testenv.Program(testOf(ts), args[0])
			},
		},
	}
	if err := gotooltest.Setup(&params); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, params)
}

type scriptTest struct{}

func testOf(ts *testscript.TestScript) testing.TB { return ts.Value(scriptTest{}).(testing.TB) }

func goEnv(t *testing.T, name string) string {
	cmd := exec.Command("go", "env", name)
	cmd.Stderr = os.Stderr
	value, err := cmd.Output()
	if err != nil {
		t.Error(err)
	}
	return string(value[:max(len(value)-1, 0)])
}

func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

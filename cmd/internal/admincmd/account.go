package admincmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/accountstore"
	"github.com/oddci/oddci/provider/client"
)

// Accounts returns the members of "oddci account".
func Accounts() []*cobra.Command {
	return []*cobra.Command{
		addAccount(), register(), changeAccount(),
		remote.Command(&cobra.Command{Use: "list", Short: "List the accounts with their credit", Args: cobra.NoArgs}, listAccounts),
		remote.Command(&cobra.Command{Use: "show [NAME]", Short: "Show the quota, usage and credit of an account, or of your own", Args: cobra.MaximumNArgs(1)}, showAccount),
		remote.Command(&cobra.Command{Use: "renew NAME", Short: "Replace an account's token, and print the new one", Args: cobra.ExactArgs(1)},
			printToken((*client.Client).RenewToken)),
		remote.Command(&cobra.Command{
			Use: "delete NAME", Short: "Remove an account that has no job or instance", Args: cobra.ExactArgs(1),
			Long: "Delete removes an account and disconnects its boxes. Its credit passes to admin, and its name is free again.",
		}, deleteAccount),
		enrolment(),
		remote.Command(&cobra.Command{
			Use: "registration [open|closed]", Short: "Show or set whether anyone may make an account",
			ValidArgs: []string{"open", "closed"}, Args: cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		}, registration),
	}
}

type creator func(*client.Client, context.Context, string, account.Settings) (string, error)

func (f *settingsFlags) create(create creator) remote.Run {
	return func(cmd *cobra.Command, station *client.Client, args []string) error {
		settings, err := f.settings(cmd)
		if err != nil {
			return err
		}
		return printToken(func(station *client.Client, ctx context.Context, name string) (string, error) {
			return create(station, ctx, name, settings)
		})(cmd, station, args)
	}
}

func addAccount() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Make an account, and print its token", Args: cobra.ExactArgs(1),
		Long: `Add makes an account and prints its token, which cannot be shown again.

A client runs jobs and provisions instances, a host lends boxes, and an admin does everything.`,
		Example: "  oddci account add genomics --quota-boxes 500 --quota-storage 50GiB\n  oddci account add lab --role host --role client --password-file -",
	}
	f := newSettingsFlags(cmd).withQuota(cmd)
	return remote.Command(cmd, f.create((*client.Client).AddAccount))
}

func register() *cobra.Command {
	cmd := &cobra.Command{Use: "register NAME --password-file FILE", Short: "Make your own account, while registration is open", Args: cobra.ExactArgs(1)}
	return remote.Command(cmd, newSettingsFlags(cmd).create((*client.Client).Register))
}

func changeAccount() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set NAME", Short: "Change your password or, as an admin, anything of an account", Args: cobra.ExactArgs(1),
		Example: "  oddci account set genomics --quota-boxes 2000\n  oddci account set lab --disabled",
	}
	f := newSettingsFlags(cmd).withQuota(cmd)
	return remote.Command(cmd, func(cmd *cobra.Command, station *client.Client, args []string) error {
		settings, err := f.settings(cmd)
		if err != nil {
			return err
		}
		changed, err := station.ChangeAccount(cmd.Context(), args[0], settings)
		if err != nil {
			return err
		}
		return cliutil.Print(cmd, changed, printAccount)
	})
}

func deleteAccount(cmd *cobra.Command, station *client.Client, args []string) error {
	if err := station.DeleteAccount(cmd.Context(), args[0]); err != nil {
		return err
	}
	return cliutil.Print(cmd, map[string]string{"name": accountstore.Fold(args[0])}, func(w io.Writer, a map[string]string) { fmt.Fprintln(w, "Deleted", a["name"]) })
}

func enrolment() *cobra.Command {
	cmd := &cobra.Command{
		Use: "enrolment NAME", Short: "Print the token that admits boxes as a host's", Args: cobra.ExactArgs(1),
		Example: "  oddci account enrolment lab > lab.token\n  pna --tuner udp://239.1.1.1:5000 --trust station.pub --token-file lab.token --dir box",
	}
	renew := cmd.Flags().Bool("renew", false, "replace the token first, which disconnects the host's boxes until they have the new one; an admin may do this for any account")
	return remote.Command(cmd, printToken(func(station *client.Client, ctx context.Context, name string) (string, error) {
		if *renew {
			return station.RenewEnrolmentToken(ctx, name)
		}
		return station.EnrolmentToken(ctx, name)
	}))
}

type issued struct {
	Name  string `json:"name"`
	Token string `json:"token"`
}

// printToken prints it alone, so that a script can take it.
func printToken(issue func(*client.Client, context.Context, string) (string, error)) remote.Run {
	return func(cmd *cobra.Command, station *client.Client, args []string) error {
		token, err := issue(station, cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return cliutil.Print(cmd, issued{accountstore.Fold(args[0]), token}, func(w io.Writer, i issued) { fmt.Fprintln(w, cliutil.Visible(i.Token)) })
	}
}

func listAccounts(cmd *cobra.Command, station *client.Client, _ []string) error {
	all, err := station.Accounts(cmd.Context())
	if err != nil {
		return err
	}
	return cliutil.Print(cmd, map[string][]account.Account{"accounts": all}, func(w io.Writer, _ map[string][]account.Account) {
		table := cliutil.NewTable(w, "NAME", "ROLES", "EARNED", "SPENT", "BALANCE", "CREATED")
		defer table.Flush()
		for _, a := range all {
			table.Row(a.Name, rolesOf(a), a.Credit.Earned, a.Credit.Spent, a.Credit.Balance, a.Created)
		}
	})
}

func rolesOf(a account.Account) string {
	roles := strings.Trim(fmt.Sprint(a.Roles), "[]")
	if a.Disabled {
		return roles + " (disabled)"
	}
	return roles
}

func showAccount(cmd *cobra.Command, station *client.Client, args []string) (err error) {
	var standing account.Standing
	if len(args) == 0 {
		standing, err = station.Self(cmd.Context())
	} else {
		standing, err = station.Account(cmd.Context(), args[0])
	}
	if err != nil {
		return err
	}
	return cliutil.Print(cmd, standing, printAccount)
}

func printAccount(w io.Writer, a account.Standing) {
	table := cliutil.NewTable(w)
	defer table.Flush()
	table.Row("name", a.Name)
	table.Row("roles", rolesOf(a.Account))
	if a.May(account.Client) && !a.May(account.Admin) {
		table.Row("boxes", humanize.Comma(int64(a.Usage.Boxes))+" of "+humanize.Comma(int64(a.Quota.Boxes)))
		table.Row("storage", humanize.IBytes(uint64(a.Usage.StorageBytes))+" of "+humanize.IBytes(uint64(a.Quota.StorageBytes)))
	}
	table.Row("earned", a.Credit.Earned)
	table.Row("spent", a.Credit.Spent)
	table.Row("balance", a.Credit.Balance)
	table.Row("created", a.Created)
}

func registration(cmd *cobra.Command, station *client.Client, args []string) error {
	if len(args) > 0 {
		if err := station.SetRegistration(cmd.Context(), args[0] == "open"); err != nil {
			return err
		}
	}
	open, err := station.RegistrationOpen(cmd.Context())
	if err != nil {
		return err
	}
	return cliutil.Print(cmd, map[string]bool{"open": open}, func(w io.Writer, _ map[string]bool) {
		fmt.Fprintln(w, "Registration is", map[bool]string{true: "open", false: "closed"}[open])
	})
}

package inside

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// LandlockVersion returns the kernel's, or 0 if it has none.
func LandlockVersion() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
}

const (
	readRights   landlock.AccessFSSet = ll.AccessFSExecute | ll.AccessFSReadFile
	writeRights                       = readRights | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
	folderRights landlock.AccessFSSet = ll.AccessFSMakeDir | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeReg |
		ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
)

// devices are those that any program may use. The rest of /dev is hidden, since root could read the disks there.
var devices = strings.Fields("null zero full random urandom tty ptmx pts shm")

func restrict(args []string) error {
	rules := Rules{{Path: "/dev", Access: Hidden}}
	for _, name := range devices {
		rules = append(rules, Rule{Path: "/dev/" + name, Access: Write})
	}
	for _, arg := range args {
		rules = append(rules, Rule{Path: arg[1:], Access: Access(arg[0])})
	}
	slices.SortStableFunc(rules, func(a, b Rule) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	// Names cannot be hidden: the right to list the folders above a hidden one holds for that one too.
	grants := append(rules.grants("/"), landlock.PathAccess(ll.AccessFSReadDir, "/"),
		landlock.PathAccess(ll.AccessFSResolveUnix, Resolvers...).IgnoreIfMissing())
	config := landlock.V9.BestEffort() // the back end was chosen by the kernel's version
	config.HandledAccessNet = 0
	ruleset, flags, err := config.NewRulesetFD(grants...)
	if err != nil {
		return err
	}
	if err := dropCapabilities(); err != nil {
		return err
	}
	return ll.LandlockRestrictSelf(ruleset, flags)
}

// grants returns the rights at and below a path. Landlock can only add rights, so a folder with less somewhere in it
// gives them to each of its other entries.
func (rules Rules) grants(path string) (grants []landlock.Rule) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	access, below, whole := rules.At(path), false, true
	for _, rule := range rules {
		if rule.Path != path && Under(rule.Path, path) {
			below, whole = true, whole && rule.Access >= access
		}
	}
	give := func(rights landlock.AccessFSSet) {
		grants = append(grants, landlock.PathAccess(rights, path).IgnoreIfMissing())
	}
	switch {
	case whole && access == Write && info.IsDir():
		give(writeRights | folderRights)
		return grants
	case whole && access == Write:
		give(writeRights)
	case whole && access == Read:
		give(readRights)
	}
	if !whole {
		for _, entry := range entries(path) {
			grants = append(grants, rules.grants(entry)...)
		}
	} else if below {
		for _, rule := range rules {
			if rule.Path != path && Under(rule.Path, path) && rule.Access > access {
				grants = append(grants, rules.grants(rule.Path)...)
			}
		}
	}
	return grants
}

// entries returns the paths in a folder, but for links: a rule would go to what they lead to.
func entries(dir string) []string {
	var paths []string
	found, _ := os.ReadDir(dir)
	for _, entry := range found {
		if entry.Type()&os.ModeSymlink == 0 {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

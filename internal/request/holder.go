package request

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

func (r *resolver) holder(context.Context) error {
	dead, err := OtherHolder(r.home, r.common, r.Folder.Name)
	if dead != nil {
		r.notice("This feature was last run with another PAWL_HOME, whose service is gone. It is taken over from %s.", dead.Dir)
	}
	return err
}

// OtherHolder is an error while another PAWL_HOME runs a feature. If one has it open and is dead, it returns the feature's
// folder there.
func OtherHolder(h home.Home, common, name string) (*store.Folder, error) {
	holder, found := store.HolderOf(common, name)
	if !found || holder.Home == disk.Real(h.Dir) {
		return nil, nil
	}
	other := home.Home{Dir: holder.Home}
	folder := store.At(other, store.Ref{Key: holder.Key, Name: name})
	claim, claimed, _ := folder.Claim() // one that cannot be read here is as good as gone
	if !claimed || claim.Ended != "" {
		return nil, nil
	}
	if _, serves := other.ServiceHolder(); serves || job.BusyIn(other.Jobs(), folder.Dir) {
		return nil, fmt.Errorf("the feature %s is being run with another PAWL_HOME. Use that one, or end it there first:\n"+
			"  PAWL_HOME=%s pawl cancel --feature %[1]s", name, textutil.Quote(holder.Home))
	}
	return &folder, nil
}

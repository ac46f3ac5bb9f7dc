// Command sdk-example drives pawl through Temporal's Go SDK: it starts a feature with a note, waits for its result,
// and queries its status. The agent and the checks come from the repository's pawl.yaml.
//
//	eval "$(pawl service env)"
//	go run ./cmd/sdk-example /abs/path/to/repository plan.md "Keep the public API as it is."
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/pawl/pawl/workflows"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: sdk-example REPOSITORY PLAN NOTE")
	}
	c, err := dial()
	if err != nil {
		log.Fatalf("%v\nRun this first: eval \"$(pawl service env)\"", err)
	}
	err = drive(context.Background(), c, workflows.Input{Repo: os.Args[1], Plan: os.Args[2]}, os.Args[3])
	if c.Close(); err != nil {
		log.Fatal(err)
	}
}

func dial() (client.Client, error) {
	options := client.Options{HostPort: os.Getenv("TEMPORAL_ADDRESS"), Namespace: os.Getenv("TEMPORAL_NAMESPACE")}
	if options.HostPort == "" {
		return nil, errors.New("TEMPORAL_ADDRESS is not set")
	}
	if key := os.Getenv("TEMPORAL_API_KEY"); key != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(key)
	}
	// With a key the SDK turns TLS on, and the embedded server has none.
	options.ConnectionOptions.TLSDisabled = os.Getenv("TEMPORAL_TLS") == "false"
	return client.Dial(options)
}

// redial connects to a service that has restarted, and so has a new key.
func redial() (client.Client, error) {
	out, err := exec.Command("pawl", "service", "env", "--json").Output()
	if err != nil {
		return nil, fmt.Errorf("pawl service env: %w", err)
	}
	var variables map[string]string
	if err := json.Unmarshal(out, &variables); err != nil {
		return nil, err
	}
	if variables["TEMPORAL_API_KEY"] == os.Getenv("TEMPORAL_API_KEY") {
		return nil, errors.New("the key is refused, and pawl has no newer one")
	}
	for name, value := range variables {
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	return dial()
}

func drive(ctx context.Context, c client.Client, in workflows.Input, note string) error {
	// The id is the client's to choose. A note that comes with the start is in time for the first prompt; later ones
	// go by workflows.Say.Signal, or by workflows.Say.Update for a reply.
	run, err := c.SignalWithStartWorkflow(ctx, "example-"+rand.Text()[:8], workflows.Say.Name, workflows.Note{Text: note},
		client.StartWorkflowOptions{TaskQueue: workflows.TaskQueue}, workflows.FeatureType, in)
	if err != nil {
		return err
	}
	fmt.Println("started", run.GetID())
	return follow(ctx, c, run.GetID())
}

func follow(ctx context.Context, c client.Client, id string) error {
	// This also waits while the feature is blocked or at a gate.
	var result workflows.Result
	err := c.GetWorkflow(ctx, id, "").Get(ctx, &result)
	if _, oldKey := errors.AsType[*serviceerror.PermissionDenied](err); oldKey {
		if c, err = redial(); err != nil {
			return err
		}
		defer c.Close()
		return follow(ctx, c, id)
	}
	if err != nil {
		return err
	}

	answer, err := c.QueryWorkflow(ctx, id, "", workflows.StatusQuery)
	if err != nil {
		return err
	}
	var status workflows.Status
	if err := answer.Get(&status); err != nil {
		return err
	}
	for _, task := range status.Tasks {
		fmt.Printf("%s %s: %s\n", task.ID, task.State, task.Title)
	}
	fmt.Printf("%s is %s: %s is at %s\n", result.Feature, status.State, result.Branch, result.Commit)
	return nil
}

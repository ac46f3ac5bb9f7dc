package service

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

// checkNamespace finds a wrong namespace or key now. A worker would only keep failing to poll.
func checkNamespace(ctx context.Context, c client.Client, target cluster) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	_, err := c.WorkflowService().DescribeNamespace(ctx,
		&workflowservice.DescribeNamespaceRequest{Namespace: target.Namespace})
	var missing *serviceerror.NamespaceNotFound
	if errors.As(err, &missing) {
		return fmt.Errorf("the cluster at %s has no namespace %q; "+
			"create it with `temporal operator namespace create`, or set PAWL_TEMPORAL_NAMESPACE",
			target.Address, target.Namespace)
	}
	if err != nil {
		return unreachable(target, err)
	}
	return nil
}

// index makes sure that the keyword search attributes exist and are in force.
// If it fails, workflows must not set them: one that sets an unknown attribute is stuck.
func index(ctx context.Context, c client.Client, namespace string, names []string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	// A query needs no operator's rights, so it also finds attributes that an administrator added.
	probe := func(names ...string) error {
		query := strings.Join(names, " = '-' AND ") + " = '-'"
		_, err := c.CountWorkflow(ctx,
			&workflowservice.CountWorkflowExecutionsRequest{Namespace: namespace, Query: query})
		return err
	}
	if probe(names...) == nil {
		return nil
	}
	missing := map[string]enums.IndexedValueType{}
	for _, name := range names {
		if probe(name) != nil {
			missing[name] = enums.INDEXED_VALUE_TYPE_KEYWORD
		}
	}
	_, err := c.OperatorService().AddSearchAttributes(ctx,
		&operatorservice.AddSearchAttributesRequest{Namespace: namespace, SearchAttributes: missing})
	var raced *serviceerror.AlreadyExists
	if err != nil && !errors.As(err, &raced) {
		return err
	}
	// The cluster caches namespaces for some seconds.
	for {
		err = probe(names...)
		if err == nil || pause(ctx, 200*time.Millisecond) != nil {
			return err
		}
	}
}

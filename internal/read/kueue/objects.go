package kueue

import "github.com/rehearse/rehearse/internal/read/manifest"

type scalar = manifest.Scalar

// object has the fields that are read of every kind. JSON's names are these but for case.
type object struct {
	Metadata struct{ Labels map[string]scalar }
	Value    scalar
	Spec     struct {
		memberSpec

		ClusterQueue, TopologyName scalar
		NodeLabels                 map[string]scalar
		NodeTaints, Tolerations    []struct{ Key, Operator, Value, Effect scalar }
		Levels                     []struct{ NodeLabel scalar }
	}
}

type memberSpec struct {
	Cohort, CohortName, Parent, ParentName, QueueingStrategy, StopPolicy scalar

	ResourceGroups []struct {
		CoveredResources []scalar
		Flavors          []struct {
			Name      scalar
			Resources []resourceQuota
		}
	}
	NamespaceSelector *struct {
		MatchLabels      map[string]scalar
		MatchExpressions []struct {
			Key, Operator scalar
			Values        []string
		}
	}
	Preemption struct {
		WithinClusterQueue, ReclaimWithinCohort scalar
		BorrowWithinCohort                      struct{ Policy, MaxPriorityThreshold scalar }
	}
	FlavorFungibility struct{ WhenCanBorrow, WhenCanPreempt, Preference scalar }
	FairSharing       struct{ Weight scalar }

	AdmissionChecks, AdmissionChecksStrategy, AdmissionScope any
}

type resourceQuota struct{ Name, NominalQuota, BorrowingLimit, LendingLimit scalar }

type configuration struct {
	ManageJobsWithoutQueueName scalar
	FeatureGates               map[string]scalar
	FairSharing                *struct {
		Enable               scalar
		PreemptionStrategies []string
	}
	WaitForPodsReady *struct {
		Enable, Timeout, BlockAdmission scalar
		RequeuingStrategy               struct {
			Timestamp, BackoffLimitCount, BackoffBaseSeconds, BackoffMaxSeconds scalar
		}
	}
	Resources struct {
		ExcludeResourcePrefixes []string
		QuotaCheckStrategy      scalar
		Transformations         []any
		DeviceClassMappings     []struct {
			Name             string
			DeviceClassNames []string
		}
	}
}

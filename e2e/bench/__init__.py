"""./dev bench: slicepack against kube-scheduler alone, on a real control plane."""

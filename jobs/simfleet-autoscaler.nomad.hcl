# The Nomad Autoscaler with simfleet's plugin. `simfleet bootstrap` registers it
# if the cluster's folder has a policy.hcl. By hand, with ACLs on:
#
#   nomad acl policy apply -namespace simfleet -job simfleet-autoscaler simfleet-autoscaler-job nomad/acl/autoscaler.hcl
#   nomad job run -namespace simfleet -var "policy=$(cat policies/both.hcl)" jobs/simfleet-autoscaler.nomad.hcl

variable "policy" {
  description = "The text of a scaling policy, such as those in policies/."
  type        = string
}

variable "calendar" {
  description = "The text of the calendar. A policy's mirror_calendar finds it at local/calendar.hcl."
  type        = string
  default     = "time_zone = \"UTC\"\n"
}

variable "programs" {
  description = "The directory on the stable nodes that has nomad-autoscaler and simfleet-autoscaler."
  type        = string
  default     = "/usr/local/bin"
}

variable "build" {
  description = "Any text. When it changes, Nomad restarts the agent with the programs that the node has then."
  type        = string
  default     = ""
}

variable "api_ca" {
  description = "The authority of the API's certificate, as PEM, unless the system knows it."
  type        = string
  default     = ""
}

locals {
  # That target looks for Google's credentials when the agent starts, so only a policy that uses it gets it.
  uses_gce = regex_replace(var.policy, "(?m)^[ \t]*target +\"gce-mig\"", "") != var.policy
}

job "simfleet-autoscaler" {
  type      = "service"
  node_pool = "default"

  # No deployments: Nomad would not replace the agent after a failed one.
  update {
    max_parallel = 0
  }

  group "autoscaler" {
    network {
      port "http" {}
    }

    # Two agents would undo each other's work. So one whose node is cut off
    # stops before Nomad starts another.
    disconnect {
      stop_on_client_after = "30s"
    }

    restart {
      delay    = "5s"
      attempts = 10
      interval = "1m"
      mode     = "delay"
    }

    reschedule {
      delay          = "5s"
      delay_function = "constant"
      unlimited      = true
    }

    # The task's name is short because it is part of the socket's path.
    task "agent" {
      driver = "raw_exec"

      config {
        command = "${var.programs}/nomad-autoscaler"
        args    = ["agent", "-config", "local/agent.hcl"]
      }

      # NOMAD_TOKEN, which has the policy nomad/acl/autoscaler.hcl.
      identity {
        env = true
      }

      env {
        SIMFLEET_CACERT = var.api_ca
        SIMFLEET_BUILD  = var.build
      }

      # nomad/autoscaler.hcl explains these. Through the task API socket, the agent needs no certificate.
      template {
        destination = "local/agent.hcl"
        data        = <<-EOT
          plugin_dir = "${var.programs}"

          nomad {
            address   = "unix://{{ env "NOMAD_SECRETS_DIR" }}/api.sock"
            namespace = "{{ env "NOMAD_NAMESPACE" }}"
          }

          http {
            bind_address = "127.0.0.1"
            bind_port    = {{ env "NOMAD_PORT_http" }}
          }

          policy {
            dir = "{{ env "NOMAD_TASK_DIR" }}/policies"

            source "nomad" {
              enabled = false
            }
          }

          target "simfleet" {
            driver = "simfleet-autoscaler"
            args   = ["target"]
          }

          %{if local.uses_gce}
          target "gce-mig" {
            driver = "gce-mig"
          }
          %{endif}

          apm "simfleet" {
            driver = "simfleet-autoscaler"
            args   = ["apm"]

            config = {
              calendar = "{{ env "NOMAD_TASK_DIR" }}/calendar.hcl"
            }
          }
        EOT
      }

      # Where the node has no instance role: each item of this Nomad variable, such
      # as AWS_ACCESS_KEY_ID, becomes an environment variable.
      template {
        destination = "secrets/credentials.env"
        env         = true
        data        = <<-EOT
          {{ if nomadVarExists "nomad/jobs/simfleet-autoscaler" }}{{ with nomadVar "nomad/jobs/simfleet-autoscaler" }}{{ range .Tuples -}}
          {{ .K }}={{ .V | toJSON }}
          {{ end }}{{ end }}{{ end -}}
        EOT
      }

      # These two are not templates, so they get delimiters that they will not contain.
      dynamic "template" {
        for_each = { "policies/policy.hcl" = var.policy, "calendar.hcl" = var.calendar }

        content {
          destination     = "local/${template.key}"
          data            = template.value
          left_delimiter  = "[[simfleet["
          right_delimiter = "]simfleet]]"
        }
      }

      resources {
        cpu    = 100
        memory = 256
      }
    }
  }
}

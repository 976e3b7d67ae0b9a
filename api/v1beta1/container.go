package v1beta1

// ContainerConfig describes one container. Only its ports affect routing.
type ContainerConfig struct {
	ContainerPrivilegedConfig `json:",inline"`

	// CPUs is the CPU time to reserve.
	CPUs string `json:"nanoCpus,omitempty"`
	// CapAdd lists Linux capabilities to add.
	CapAdd []string `json:"capAdd,omitempty"`
	// CapDrop lists Linux capabilities to drop.
	CapDrop []string `json:"capDrop,omitempty"`
	// Command holds the arguments of the entrypoint.
	Command []string `json:"command,omitempty"`
	// DefaultVolumeDriver serves the volumes that name no driver.
	DefaultVolumeDriver string `json:"defaultVolumeDriver,omitempty"`
	// Entrypoint replaces the image's.
	Entrypoint []string `json:"entrypoint,omitempty"`
	// Environment lists NAME=VALUE variables.
	Environment []string `json:"environment,omitempty"`
	// ExposedPorts are the ports that the mesh can call.
	ExposedPorts []ExposedPort `json:"expose,omitempty"`
	// Healthcheck tells whether the container is alive.
	Healthcheck *HealthConfig `json:"healthcheck,omitempty"`
	// Readycheck tells whether the container can take requests.
	Readycheck *HealthConfig `json:"readycheck,omitempty"`
	// Image is the image to run.
	Image string `json:"image,omitempty"`
	// ImagePullPolicy is always, never or not-present (the default).
	ImagePullPolicy string `json:"imagePullPolicy,omitempty"`
	// Init runs an init process in the container.
	Init bool `json:"init,omitempty"`
	// MemoryLimitBytes bounds the container's memory.
	MemoryLimitBytes int64 `json:"memoryLimitBytes,omitempty"`
	// MemoryReservationBytes is the memory to reserve.
	MemoryReservationBytes int64 `json:"memoryReservationBytes,omitempty"`
	// OpenStdin keeps standard input open.
	OpenStdin bool `json:"stdinOpen,omitempty"`
	// PortBindings are published ports. Inside the mesh each is called at its targetPort.
	PortBindings []PortBinding `json:"ports,omitempty"`
	// ReadonlyRootfs makes the root file system read-only.
	ReadonlyRootfs bool `json:"readOnly,omitempty"`
	// Tmpfs lists file systems in memory.
	Tmpfs []Tmpfs `json:"tmpfs,omitempty"`
	// Tty gives the container a terminal.
	Tty bool `json:"tty,omitempty"`
	// User is the UID, or UID:GID, to run as.
	User string `json:"user,omitempty"`
	// Volumes lists the mounts.
	Volumes []Mount `json:"volumes,omitempty"`
	// VolumesFrom names containers whose mounts this one shares.
	VolumesFrom []string `json:"volumesFrom,omitempty"`
	// WorkingDir is the directory to start in.
	WorkingDir string `json:"workingDir,omitempty"`
	// Devices are the node's devices that the container gets.
	Devices []DeviceMapping `json:"devices,omitempty"`
	// Configs are mounted as files.
	Configs []ConfigMapping `json:"configs,omitempty"`
	// Secrets are mounted as files.
	Secrets []SecretMapping `json:"secrets,omitempty"`
}

// ContainerPrivilegedConfig lifts the isolation of a container.
type ContainerPrivilegedConfig struct {
	// Privileged gives the container full access to its node.
	Privileged bool `json:"privileged,omitempty"`
}

// SidekickConfig describes a further container of a replica.
type SidekickConfig struct {
	// InitContainer runs this container to its end before the others start.
	InitContainer bool `json:"initContainer,omitempty"`

	ContainerConfig `json:",inline"`
}

// ExposedPort is a port that the mesh can call.
type ExposedPort struct {
	// Name is the port's name.
	Name string `json:"name,omitempty"`

	PortBinding `json:",inline"`
}

// PortBinding maps a port of a service to a port of a container.
type PortBinding struct {
	// Port is the service's port. The default is targetPort.
	Port int64 `json:"port,omitempty" check:"port"`
	// Protocol is tcp (the default), udp, http, http2, grpc or the like.
	Protocol string `json:"protocol,omitempty"`
	// IP is the address to publish on.
	IP string `json:"ip,omitempty"`
	// TargetPort is the container's port.
	TargetPort int64 `json:"targetPort,omitempty" check:"port"`
}

// HealthConfig is a recurring check of a container.
type HealthConfig struct {
	// Test is the command or URL to check.
	Test []string `json:"test,omitempty"`
	// IntervalSeconds is the time between checks. The default is 10.
	IntervalSeconds int `json:"intervalSeconds,omitempty"`
	// TimeoutSeconds bounds each check. The default is 5.
	TimeoutSeconds int `json:"timeoutSeconds,omitempty"`
	// InitialDelaySeconds is the time before the first check.
	InitialDelaySeconds int `json:"initialDelaySeconds,omitempty"`
	// HealthyThreshold is the run of passes that means healthy. The default is 2.
	HealthyThreshold int `json:"healthyThreshold,omitempty"`
	// UnhealthyThreshold is the run of failures that means unhealthy. The default is 3.
	UnhealthyThreshold int `json:"unhealthyThreshold,omitempty"`
}

// Tmpfs is a file system in memory.
type Tmpfs struct {
	// SizeBytes bounds its size.
	SizeBytes int64 `json:"sizeBytes,omitempty"`
	// ReadOnly refuses writes.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Path is where it is mounted.
	Path string `json:"path,omitempty"`
}

// Mount puts a volume or a directory of the node into a container.
type Mount struct {
	// Kind is bind or volume.
	Kind string `json:"kind,omitempty"`
	// Source is the volume's name or the node's path.
	Source string `json:"source,omitempty"`
	// Target is the path in the container.
	Target string `json:"target,omitempty"`
	// ReadOnly refuses writes.
	ReadOnly bool `json:"readonly,omitempty"`
	// BindOptions apply to a bind mount.
	BindOptions *BindOptions `json:"bind,omitempty"`
	// VolumeOptions apply to a volume mount.
	VolumeOptions *VolumeOptions `json:"volume,omitempty"`
}

// Propagation says how mounts below a bind mount spread between node and container.
type Propagation string

// BindOptions apply to a bind mount.
type BindOptions struct {
	// Propagation is a Linux propagation mode, such as rprivate.
	Propagation Propagation `json:"propagation,omitempty"`
}

// VolumeOptions apply to a volume mount.
type VolumeOptions struct {
	// NoCopy leaves a new volume empty instead of filling it from the image.
	NoCopy bool `json:"noCopy,omitempty"`
	// Driver is the storage driver.
	Driver string `json:"driver,omitempty"`
	// SizeInGB is the volume's size.
	SizeInGB int `json:"sizeInGb,omitempty"`
	// SubPath is the directory of the volume to mount.
	SubPath string `json:"subPath,omitempty"`
}

// DeviceMapping gives a container a device of its node.
type DeviceMapping struct {
	// OnHost is the device's path on the node.
	OnHost string `json:"onHost,omitempty"`
	// InContainer is its path in the container.
	InContainer string `json:"inContainer,omitempty"`
	// Permissions are any of r, w and m.
	Permissions string `json:"permissions,omitempty"`
}

// ConfigMapping mounts a Config as a file.
type ConfigMapping struct {
	// Source is the Config's name.
	Source string `json:"source,omitempty"`
	// Target is the file's path.
	Target string `json:"target,omitempty"`
	// UID is the file's owner.
	UID int `json:"uid,omitempty"`
	// GID is the file's group.
	GID int `json:"gid,omitempty"`
	// Mode is the file's mode, in octal.
	Mode string `json:"mode,omitempty"`
}

// SecretMapping mounts a Secret.
type SecretMapping struct {
	// Source is the Secret's name.
	Source string `json:"source,omitempty"`
	// Target is where it is mounted.
	Target string `json:"target,omitempty"`
	// Mode is the mode of its files, in octal.
	Mode string `json:"mode,omitempty"`
}

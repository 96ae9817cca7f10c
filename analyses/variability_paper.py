"""Draw every figure of the variability paper."""

from common import main
from figure1_basins import figure1
from figure2_trajectories import figure2
from figure3_variability import figure3
from figure4_accuracy import figure4
from figure5_waiting import figure5
from figure6_noise import figure6
from figure7_phase_lines import figure7
from outcome_map import outcome_map

if __name__ == "__main__":
    main(figure1, figure2, figure3, figure4, figure5, figure6, figure7, outcome_map)
